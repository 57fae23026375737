"""The result of any fit."""

from glmkit.results.after import AfterEstimation
from glmkit.saving import files


class Result(AfterEstimation):
    """A fitted model, which cannot be changed. It prints as Stata's table; `dir(fit)` lists its statistics."""

    def save(self, path: files.Location) -> None:
        """Write the model as JSON, without any rows of the data. `gk.load(path)` reads it back."""
        if self._fitted_to:
            self._fitted_to[0].refuse_cross_row_terms("in a saved model")
        files.write(path, type(self), self.estimates)
