"""From the user's frame to the model frame: columns typed and checked, in memory or in Dask's partitions."""
