"""The `bullseye` method."""
