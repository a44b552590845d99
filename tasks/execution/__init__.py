"""Dask workers, progress and precompilation."""
