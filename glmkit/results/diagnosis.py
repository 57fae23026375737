"""All the diagnostics that apply to a fit, each read out in a line."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmkit.design.blocks import Block
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError, counted
from glmkit.inference import influence
from glmkit.inference.scenarios import lags_response, without_lags
from glmkit.report.elements import Grid, Notes, Row
from glmkit.report.numbers import fixed
from glmkit.report.outputs import Frame, Test
from glmkit.results.binary import Binary
from glmkit.results.diagnostics import Diagnostics


class _Finding(NamedTuple):
    statistic: float
    p_value: float
    flagged: bool
    reading: str


class Diagnosis(Diagnostics, Binary):
    """Adds `diagnose`."""

    def diagnose(self, *, level: float | None = None) -> pd.DataFrame:
        """A row for each check that applies: its `statistic`, `p_value`, whether it is `flagged`, and its `reading`.

        A test is flagged if its p-value is below 1 - `level`. Serial correlation is checked only if the fit has
        `time=`, `panel=`, a lag or vce="hac"; `dwatson()` and `bgodfrey()` take any rows in their order.
        """
        self._data("diagnose()")
        found = {}
        for name, check in self._checks(1 - self._level(level)).items():
            # Each diagnostic knows where it does not apply, and refuses.
            with suppress(GlmkitError):
                found[name] = check()
        if not found:
            raise GlmkitError(f"No diagnostic applies to this {self.model} fit. Call one, such as vif(), to see why.")
        frame = Frame(list(found.values()), pd.Index(list(found), name="check"), _Finding._fields)
        rows = [Row(name, [fixed(f.statistic, 3), fixed(f.p_value, 4), "*" * f.flagged]) for name, f in found.items()]
        grid = Grid((12, 10, 6), [Row("Check", ["Statistic", "P-value", "Flag"])], [rows])
        notes = [f"{name}: {finding.reading}" for name, finding in found.items()]
        if "Breusch-Pagan" in found and not self._is_in_time_order:
            notes.append("Serial correlation was not checked. For a time series, fit with time=, or call bgodfrey().")
        return frame.showing(grid, Notes(notes))

    def _checks(self, alpha: float) -> dict[str, Callable[[], _Finding]]:
        def tested(test: Callable[[], Test], subject: str, advice: str) -> Callable[[], _Finding]:
            def check() -> _Finding:
                found = test()
                flagged = found.p_value < alpha
                reading = f"evidence of {subject}; {advice}." if flagged else f"no evidence of {subject}."
                return _Finding(found.statistic, found.p_value, flagged, reading)

            return check

        errors, allowed = self.estimates.errors, "the standard errors allow for it"
        robust = "use vce='robust'" if errors.model_based else allowed
        lagged, family = lags_response(self.estimates.design), self.estimates.statistics.get("family")
        serial = {"hac": f"{allowed}, up to lags=", "cluster": f"{allowed} within a cluster"}.get(errors.kind)
        if lagged:
            serial = "with a lagged response it biases the estimates, so add lags"
        in_time = {
            **({} if lagged else {"Durbin-Watson": self._succession}),
            "Breusch-Godfrey": tested(self.bgodfrey, "serial correlation", serial or "add lags or use vce='hac'"),
        }
        checks = {
            # Without a constant, the factors mostly measure how far the columns are from 0.
            **({"VIF": self._collinearity} if influence.spans_constant(self._data("diagnose()")[1].rows) else {}),
            "Breusch-Pagan": tested(self.hettest, "a variance that moves with the fitted values", robust),
            "White": tested(self.white, "a variance that moves with the regressors", robust),
            "RESET": tested(self.ovtest, "curvature that the model misses", "try logs, powers or interactions"),
            **(in_time if self._is_in_time_order else {}),
            "Jarque-Bera": tested(self.normality, "non-normal residuals", "prediction intervals rely on normality"),
            "Cook's distance": self._outliers,
        }
        if family == "poisson":
            return checks | {"Pearson": tested(self.gof, "overdispersion", f"try nbreg, or {robust}")}
        calibration = tested(self.gof, "probabilities that miss the observed shares", "try other terms or another link")
        return checks | {"Hosmer-Lemeshow": calibration, "ROC area": self._discrimination}

    @property
    def _is_in_time_order(self) -> bool:
        """A cross section is often sorted, by the response or by group, which would pass for serial correlation."""
        design = self.estimates.design
        return bool(design.time_spec.variables) or design.has_lags or self.estimates.errors.kind == "hac"

    def _collinearity(self) -> _Finding:
        factors = self.vif()
        most = float(factors.iloc[0])
        if most <= 10:
            return _Finding(most, math.nan, False, "no factor is above 10.")
        if set(high := factors.index[factors > 10]) <= (entangled := _entangled(self.estimates.design)):
            return _Finding(most, math.nan, False, "above 10 only in powers and products, where centring may lower it.")
        name = next(name for name in high if name not in entangled)
        reading = f"{name} is nearly a combination of the other columns, so its coefficient is imprecise."
        return _Finding(float(factors[name]), math.nan, True, reading)

    def _succession(self) -> _Finding:
        d = float(self.dwatson())
        # Without serial correlation, d is about normal with mean 2 and variance 4 / N.
        flagged = abs(d - 2) > 4 / math.sqrt(self.nobs)
        reading = f"successive residuals tend to {'agree' if d < 2 else 'alternate'} in sign."
        return _Finding(
            d, math.nan, flagged, reading if flagged else "near 2, as if successive residuals are unrelated."
        )

    def _outliers(self) -> _Finding:
        sample, optimum = self._one_residual("diagnose()")
        measures, at = influence.measures(sample, optimum), influence.COLUMNS.index("cooks_d")

        def summary(block: Block) -> tuple[float, int]:
            distances = np.nan_to_num(measures(block)[at])
            return float(distances.max()), int((distances > 1).sum())

        most, rows = optimum.rows.reduce(summary, lambda a, b: (max(a[0], b[0]), a[1] + b[1]))
        reading = f"above 1 in {counted(rows, 'row')}, on which the estimates lean; see influence()."
        return _Finding(most, math.nan, rows > 0, reading if rows else "no row is above 1.")

    def _discrimination(self) -> _Finding:
        area = self.roc().auc
        reading = f"an event has the higher probability in {area:.0%} of its pairs with a non-event."
        return _Finding(area, math.nan, area < 0.6, reading)


def _entangled(design: DesignSpec) -> set[str]:
    """The columns of terms that share a variable with another term, as x and its square do."""
    info, regressors = design.info, without_lags(design)[0].regressors
    used = {subterm.term: columns_used(regressors[f.name] for f in subterm.factors) for subterm in info.subterms}
    counts = Counter(name for names in used.values() for name in names)
    shared = (term for term, names in used.items() if any(counts[name] > 1 for name in names))
    return {info.names[column] for term in shared for column in info.terms[term]}
