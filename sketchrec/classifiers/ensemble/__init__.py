"""The members of the `fusion` ensemble and their training."""
