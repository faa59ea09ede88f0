"""Images larger than memory: the methods' own code, run on blocks through Dask."""
