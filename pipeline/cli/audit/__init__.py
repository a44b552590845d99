"""Listing, inspection, verification, comparison and pruning of runs and artifacts."""
