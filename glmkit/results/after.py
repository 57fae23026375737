"""What an analyst asks of a fit once its table has appeared."""

from glmkit.results.diagnosis import Diagnosis
from glmkit.results.effects import Effects
from glmkit.results.inversion import Inversion
from glmkit.results.predictions import Predictions


class AfterEstimation(Effects, Inversion, Predictions, Diagnosis):
    """Tests, margins, inverse prediction, forecasts and diagnostics."""
