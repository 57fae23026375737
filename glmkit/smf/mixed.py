"""statsmodels' `mixedlm`, whose groups and random terms are arguments and not part of the formula."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Coefficient, Estimates
from glmkit.design.basis import Basis
from glmkit.errors import DataError, GlmkitError, NotOffered, listing
from glmkit.estimators.mixed.components import Component
from glmkit.estimators.mixed.details import MixedDetails
from glmkit.inference.distributions import wald_statistic
from glmkit.report.report import Report
from glmkit.results.predictions import ByRow
from glmkit.smf.models import SEARCH, Model
from glmkit.smf.results import Data, Results, Vector

_NESTED_FACTOR = re.compile(r"\s*(?:0\s*\+\s*C\((\w+)\)|C\((\w+)\)\s*-\s*1)\s*")


@dataclass(frozen=True, repr=False, eq=False)
class MixedModel(Model):
    """`group` is the column of groups, and `nested` the name of the grouping behind each entry of `vc_formula`."""

    group: str = "Group"
    label: str = "Group"
    nested: Mapping[str, str] = field(default_factory=dict)

    def grouped(self, groups: object, re_formula: str | None, vc_formula: Mapping[str, str]) -> "MixedModel":
        """The model with its random terms written into the formula."""
        frame, label = self.frame, groups if isinstance(groups, str) else "Group"
        if isinstance(groups, str) and groups not in frame:
            raise DataError(f"groups={groups!r} is not a column of the data.")
        if not isinstance(groups, str) and np.shape(np.asarray(groups)) != (len(frame),):
            raise DataError(f"groups= needs a column's name, or a label for each of the {len(frame):,} rows.")
        group = label
        if not isinstance(groups, str):
            while group in frame:
                group += "_"
            frame = frame.assign(**{group: np.asarray(groups)})
        terms = (
            [f"({(re_formula or '1').strip().removeprefix('~')} | `{group}`)"] if re_formula or not vc_formula else []
        )
        nested = {}
        for name, text in sorted(vc_formula.items()):
            if not (match := _NESTED_FACTOR.fullmatch(text)):
                raise GlmkitError(
                    f"vc_formula's {text!r} has no translation: only '0 + C(column)' has. gk.mixed takes nested, "
                    "crossed and uncorrelated terms in the formula, as in (1 | a) + (1 + x || b)."
                )
            terms.append(f"(1 | `{group}`:{match[1] or match[2]})")
            nested[name] = f"{group}:{match[1] or match[2]}"
        translation = " + ".join([self.formula, *terms])
        return replace(self, frame=frame, translation=translation, group=group, label=label, nested=nested)

    def fit(self, start_params: object = None, reml: bool = True, **search: object) -> "MixedResults":  # type: ignore[override]
        """Fit it. Options that only control statsmodels' optimiser, such as `method`, are not needed."""
        if others := search.keys() - SEARCH - {"niter_sa", "do_cg"}:
            raise GlmkitError(f"fit({listing(sorted(others))}=) has no translation. See help(gk.mixed).")
        fit, sample = self._fitted(reml=reml)
        return MixedResults(fit, replace(self, built_sample=sample), "nonrobust", fit.nobs - len(fit.params))

    @cached_property
    def _sample(self) -> Any:
        return self.built_sample or self._fitted()[1]

    @property
    def endog_names(self) -> str:
        return str(self._sample.design.response.name)


@dataclass(frozen=True, repr=False, eq=False)
class MixedResults(Results):
    """Its `params` end with the variances over `scale`. Tests use z, and errors come from the Hessian in them all."""

    model: MixedModel

    converged = True
    k_fe = property(lambda self: len(self.result.params))
    df_resid = property(lambda self: self.df_resid_inference)
    fe_params = property(lambda self: self.params.iloc[: self.k_fe])
    bse_fe = property(lambda self: self.bse.iloc[: self.k_fe])
    bse_re = property(lambda self: self.bse.iloc[self.k_fe :] * math.sqrt(self.scale))
    cov_re_unscaled = property(lambda self: self.cov_re / self.scale)
    vcomp = property(lambda self: self.params.to_numpy()[len(self.params) - len(self.model.nested) :] * self.scale)
    method = property(lambda self: "REML" if self.reml else "ML")
    aic = property(lambda self: math.nan if self.reml else self.result.aic)
    bic = property(lambda self: math.nan if self.reml else self.result.bic)

    def _renamed(self, column: str) -> str:
        return self.model.label if column == "Intercept" else column

    @property
    def cov_re(self) -> pd.DataFrame:
        """The covariance of the effects of `re_formula`."""
        frame: pd.DataFrame = self.result.random_covariance.get(self.model.group, pd.DataFrame())
        return frame.rename(index=self._renamed, columns=self._renamed)

    @property
    def random_effects(self) -> dict[object, pd.Series]:
        """The predicted effects of each group."""
        if self.model.nested:
            raise NotOffered("With vc_formula, use result.random_effects, which has a frame for each grouping.")
        frame = self.result.random_effects[self.model.group].rename(columns=self._renamed)
        return {level: effects.rename(None) for level, effects in frame.iterrows()}

    def _named_components(self) -> dict[str, Component]:
        group = self.model.group
        columns = list(self.result.random_covariance.get(group, ()))
        named = {}
        for i, second in enumerate(columns):
            for first in columns[: i + 1]:
                name = f"{self._renamed(first)} " + ("Var" if first == second else f"x {self._renamed(second)} Cov")
                named[name] = Component(group, *sorted((first, second), key="Intercept".__eq__))
        nested = self.model.nested.items()
        return named | {f"{name} Var": Component(grouping, "Intercept", "Intercept") for name, grouping in nested}

    @cached_property
    def _estimates(self) -> Estimates:
        estimates, details, named = self.result.estimates, self.result.details, self._named_components()
        assert isinstance(details, MixedDetails)
        variances, places = details.variances, [details.components.index(each) for each in named.values()]
        ratios = variances.values[places] / self.scale
        slopes = (variances.slopes[:, places] - variances.slopes[:, -1:] * ratios) / self.scale
        slopes = np.hstack([variances.theta_slopes, slopes])
        return replace(
            estimates,
            theta=np.append(estimates.theta, ratios),
            params=np.append(estimates.params, ratios),
            covariance=np.pad(estimates.covariance, (0, len(named))) + slopes.T @ slopes,
            covariance_slopes=(),
            errors=estimates.errors._replace(df=None),
            bases=(*estimates.bases, Basis.unshifted(len(named))),
            coefficients=(*estimates.coefficients, *(Coefficient(None, name) for name in named)),
        )

    def _constraints(self, r_matrix: object) -> tuple[Array, Array]:
        """statsmodels' `t_test` takes a matrix with a column for each fixed coefficient."""
        if isinstance(r_matrix, np.ndarray | list) and np.shape(r_matrix)[1:] == (self.k_fe,):
            r_matrix = np.pad(np.asarray(r_matrix, float), [(0, 0), (0, len(self.params) - self.k_fe)])
        return super()._constraints(r_matrix)

    def summary(self, *, alpha: float = 0.05, beta: bool = False, eform: bool = False) -> Report:
        """Stata's table, with statsmodels' standard errors and z tests."""
        size, whole = self.k_fe, self._estimates
        covariance, slopes = whole.covariance[:size, :size], np.flatnonzero(self._names[:size] != "Intercept")
        chi2 = wald_statistic(whole.theta[slopes], covariance[np.ix_(slopes, slopes)])
        statistics = whole.statistics._replace(wald_chi2=chi2)
        fit = self.result.revised(
            covariance=covariance, covariance_slopes=(), errors=whole.errors, statistics=statistics
        )
        return fit.summary(beta, eform, level=1 - alpha)

    @property
    def fittedvalues(self) -> ByRow:
        return self._used(self.result.fittedvalues)

    def _predicted(self, exog: Data | None, kind: str, offset: Vector, exposure: Vector) -> ByRow:
        """statsmodels predicts without the random effects."""
        return pd.Series(self.result.predict(self._new_rows(exog, offset, exposure), random=False)).rename(None)
