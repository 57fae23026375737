"""What an analyst asks of a fit once its table has appeared."""

from glmkit.report.explanation import Explanation, explanation
from glmkit.results.diagnosis import Diagnosis
from glmkit.results.inverse_prediction import Inversion
from glmkit.results.margins import Effects
from glmkit.results.predictions import Predictions


class AfterEstimation(Effects, Inversion, Predictions, Diagnosis):
    """Tests, margins, inverse prediction, forecasts and diagnostics."""

    def explain(self, *, level: float | None = None) -> Explanation:
        """In plain words: what each coefficient means, whether it is significant, and how well the model fits."""
        return explanation(self.estimates, self._columns(level)["p_value"], self._captions(), self._level(level))
