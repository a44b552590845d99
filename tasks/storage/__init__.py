"""The artifact directory and the output directory."""
