"""A model that statsmodels' call has stated, waiting for its `fit()`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from glmkit.design.learning import learn
from glmkit.design.recipe import columns_used
from glmkit.design.tables import Clock, Kind, Variable
from glmkit.errors import DataError, GlmkitError, listing
from glmkit.formula.scope import caller_scope
from glmkit.formula.terms import Formula
from glmkit.inference.distributions import f_tail
from glmkit.problem import Problem
from glmkit.registry import lookup, pose
from glmkit.results.result import Result
from glmkit.smf.covariances import Covariance
from glmkit.smf.results import Results

# These steer statsmodels' search, or what it prints on the way. The optimum does not depend on them.
_SEARCH = {"method", "start_params", "maxiter", "maxfun", "tol", "atol", "rtol", "gtol", "disp", "full_output"}


class _AsPatsy(Problem):
    """patsy takes a mean or knots from all the rows, even those that another variable will drop."""

    def variable(self, code: str, kind: Kind = "any") -> Variable:
        variable = super().variable(code, kind)
        return learn([variable], self.source.tables(columns_used([variable]), Clock(), None, self.scope), None)[0]


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """The `name` of glmkit's model and its `options`, with the variables in `scope` where it was stated."""

    name: str
    formula: str
    data: pd.DataFrame
    scope: Mapping[str, Any]
    options: Mapping[str, Any]

    @classmethod
    def of(
        cls, name: str, formula: str, data: Any, subset: Any, given: Mapping[str, Any], vectors: Collection[str] = ()
    ) -> "Model":
        """`vectors` are the keywords that this model has beside `missing`."""
        if others := given.keys() - {"missing", *vectors}:
            raise GlmkitError(f"{listing(sorted(others))}= has no translation. help(gk.{name}) lists glmkit's options.")
        if hasattr(data, "npartitions"):
            raise DataError(f"statsmodels' calls take no Dask frame. Use gk.{name}(formula, frame).")
        frame = data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)
        missing = "raise" if given.get("missing") == "none" else given.get("missing", "drop")
        model = cls(name, formula, frame if subset is None else frame.loc[subset], caller_scope(), {"missing": missing})
        return model.using(**{key: model._vector(key, given[key]) for key in vectors if given.get(key) is not None})

    def using(self, **options: Any) -> "Model":
        return replace(self, options={**self.options, **options})

    def weighted(self, weights: Any, kind: str) -> "Model":
        if weights is None:
            return self
        if np.any((weights := self._vector("weights", weights)) == 0) and kind != "frequency":
            raise DataError(
                "statsmodels counts rows of weight 0 in its degrees of freedom, and glmkit does not. "
                f"Drop those rows, or use gk.{self.name}(..., weights=)."
            )
        return self.using(weights=weights, weight_type=kind)

    def _vector(self, name: str, given: Any) -> Any:
        """statsmodels matches by position."""
        if isinstance(given, str) or np.shape(given) not in ((), (len(self.data),)):
            raise DataError(
                f"{name}= needs a number for each of the {len(self.data):,} rows. "
                f"gk.{self.name} also takes a column's name."
            )
        return np.array(np.broadcast_to(given, len(self.data)), float)

    def posed(self, formula: str) -> Problem:
        """Another formula on the same data, with no options."""
        return replace(pose(formula, self.data, {}), scope=self.scope)

    def response_levels(self, kind: Kind) -> list[Any] | None:
        """The response's labels in patsy's order, or None for numbers."""
        problem = self.posed(self.formula)
        only_response = Formula(problem.response_code(self.formula), ())
        return problem.sample(only_response, response=kind).recipe.response.levels

    def fit(
        self,
        *,
        cov_type: str = "nonrobust",
        cov_kwds: Mapping[str, Any] | None = None,
        use_t: bool | None = None,
        scale: Any = None,
        **search: Any,
    ) -> Results:
        """Fit it. Options that only steer statsmodels' optimiser, such as `disp` and `maxiter`, are not needed."""
        if others := search.keys() - _SEARCH | ({"scale"} if scale is not None and self.name != "glm" else set()):
            raise GlmkitError(f"fit({listing(sorted(others))}=) has no translation. See help(gk.{self.name}).")
        covariance = Covariance.of(cov_type, cov_kwds or {})
        if covariance.kind in ("hac", "cluster") and self.options.get("weight_type") == "frequency":
            raise GlmkitError(
                f"statsmodels does not support cov_type={cov_type!r} with freq_weights. "
                "Use gk.glm(..., weights=, weight_type='frequency', cluster=)."
            )
        if str(scale).lower() == "x2" and "trials" in self.options:
            raise GlmkitError(
                "With successes and failures, statsmodels' scale='X2' leaves the trials out of the dispersion. "
                "Use gk.glm(..., family='quasibinomial', trials=)."
            )
        # Only IRLS reports the expected information.
        irls = self.name == "glm" and str(search.get("method", "irls")).lower() == "irls"
        fit = self._fitted(**covariance.options(self.name, irls), cluster=self._clusters(covariance))
        uses_t = (self.name == "ols" and covariance.kind == "nonrobust") if use_t is None else use_t
        return Results(_restated(fit, covariance, scale, uses_t), self.options, covariance.degrees_of_freedom(fit))

    def fit_regularized(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise GlmkitError("fit_regularized has no translation. See gk.ridge, or gk.logit(..., firth=True).")

    def _fitted(self, **more: Any) -> Result:
        model, options = lookup(self.name), {**self.options, **more}
        problem = replace(model.pose(self.formula, self.data, options), scope=self.scope)
        fit: Result = model.fit(_AsPatsy(**vars(problem)), options)
        if fit.omitted:
            raise DataError(
                f"{listing(fit.omitted)} cannot be estimated, being collinear or a perfect predictor, so statsmodels' "
                f"figures would be arbitrary. Leave it out, or use gk.{self.name}, which omits it and says why."
            )
        return fit

    def _clusters(self, covariance: Covariance) -> list[Any] | None:
        """statsmodels takes a group for each row that was used, and glmkit one for each row of the data."""
        ways = covariance.groups()
        if any(np.ndim(way) and len(way) < len(self.data) for way in ways):
            used = self._fitted().sample.to_numpy()
            ways = [way[used.cumsum() - 1] if len(way) == used.sum() else way for way in ways]
        return ways or None


def _restated(fit: Result, covariance: Covariance, scale: Any, uses_t: bool) -> Result:
    """The fit with statsmodels' dispersion, small-sample factor and distribution."""
    found, statistics = fit.estimates, dict(fit.estimates.statistics)
    factor, df = covariance.factor(fit), covariance.degrees_of_freedom(fit)
    if scale is not None:
        statistics["scale"] = _dispersion(fit, scale)
        factor *= statistics["scale"] / fit.scale if covariance.kind == "nonrobust" else 1.0
    statistics["wald_chi2"] /= factor
    if fit.model == "ols":
        statistics |= {"fvalue": fit.fvalue / factor, "f_pvalue": f_tail(fit.fvalue / factor, fit.df_model, df)}
    if fit.model == "nbreg":
        statistics["alpha_se"] *= math.sqrt(factor)
    errors = found.errors._replace(df=df if uses_t else None)
    return fit.revised(covariance=found.covariance * factor, errors=errors, statistics=statistics)


def _dispersion(fit: Result, scale: Any) -> float:
    if str(scale).lower() in ("x2", "dev"):
        return float((fit.pearson_chi2 if scale.lower() == "x2" else fit.deviance) / fit.df_resid)
    if not isinstance(scale, int | float) or not scale > 0:
        raise GlmkitError(f"scale must be 'X2', 'dev' or a positive number, not {scale!r}.")
    return float(scale)
