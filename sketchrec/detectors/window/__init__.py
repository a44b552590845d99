"""The `window` method."""
