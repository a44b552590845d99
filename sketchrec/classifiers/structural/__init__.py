"""The `structural` method."""
