"""The `fusion` method."""
