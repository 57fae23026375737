"""Finding the estimates: numbers in, a record out."""
