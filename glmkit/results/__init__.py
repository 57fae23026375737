"""The result that users hold: a thin front over inference and report."""
