"""The steps of the `window` method."""
