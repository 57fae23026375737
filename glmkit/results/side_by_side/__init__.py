"""Models side by side, as Stata's `esttab` sets them."""

from glmkit.results.side_by_side.layout import table

__all__ = ["table"]
