"""The `sketchrec` command."""
