"""Searches for the breakpoints that minimise a sum of squares. The rows come sorted by the break variable."""
