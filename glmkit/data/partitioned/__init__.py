"""The Dask back end. It is imported only when a Dask frame is given."""
