"""Tables that are not in memory: large files, sets of files and Dask collections."""
