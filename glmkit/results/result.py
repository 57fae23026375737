"""The result of any fit."""

from typing import Any

from glmkit.plots import kinds
from glmkit.results.after import AfterEstimation
from glmkit.saving import files


class Result(AfterEstimation):
    """A fitted model, which cannot be changed. It prints as Stata's table; `dir(fit)` lists its statistics."""

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw on matplotlib's axes `ax`, or on new ones, and return them. Without a kind, draw what suits the model.

        "fit"           the data, the curve and its bands, along the column x=, with other columns held at=
        "coefficients"  the estimates and their intervals
        "residuals"     four panels, or as many as `ax` holds
        "margins"       average marginal effects; with by= or at=, average predictions
        "control"       the range of x that keeps the response between low= and high=
        "roc", "profile", "trace"   of a binary model, a breakpoint, and a ridge regression
        """
        if kind is None:
            in_memory = self._fitted_to and self._fitted_to[0].tables.in_memory
            kind = (
                "fit"
                if options.keys() & {"x", "at", "weights"}
                else kinds.suited(self)
                if in_memory
                else "coefficients"
            )
        return kinds.draw(self, kind, ax, options)

    def save(self, path: files.Location) -> None:
        """Write the model as JSON, without any rows of the data. `gk.load(path)` reads it back."""
        if self._fitted_to:
            self._fitted_to[0].refuse_cross_row_terms("in a saved model")
        files.write(path, type(self), self._self_contained())
