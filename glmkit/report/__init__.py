"""Showing results: one model of a table, and its renderings."""
