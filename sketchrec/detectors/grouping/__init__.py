"""The `grouping` method."""
