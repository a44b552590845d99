"""Luigi tasks, the artifact store and Dask execution."""
