"""What an analyst asks of a fit once its table has appeared."""

from glmkit.results.display import Display


class AfterEstimation(Display):
    """Tests, margins and diagnostics."""
