"""The functions that Dask workers run. A stage's code digest starts at its module here."""
