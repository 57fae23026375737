"""From a frame to blocks of rows: columns typed and checked, the sample set, and sums taken over it."""
