"""A model that statsmodels' call has specified, before its `fit()`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from glmkit.api.registry import lookup, specify
from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.data.learning import learn
from glmkit.data.tables import Kind, TimeSpec, Variable
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.design.spec import columns_used
from glmkit.errors import DataError, GlmkitError, listing
from glmkit.formula.scope import caller_scope
from glmkit.formula.terms import Formula
from glmkit.inference.influence import spans_constant
from glmkit.results.result import Result
from glmkit.smf.covariances import Covariance, about_the_mean, restated
from glmkit.smf.kinds import KINDS
from glmkit.smf.refusals import Translated
from glmkit.smf.results import Data, Results, Vector

# These control statsmodels' search, or what it prints on the way. The optimum does not depend on them.
SEARCH = {"method", "start_params", "maxiter", "maxfun", "tol", "atol", "rtol", "gtol", "disp", "full_output"}
_AUXILIARY = ("offset", "exposure", "trials")


class _AsPatsy(ModelCall):
    """patsy takes a mean or knots from all the rows, even those that another variable will drop."""

    built_sample: Sample | None = None

    def sample(self, *arguments: Any, **options: Any) -> Sample:
        """The first that an estimator builds is kept, since statsmodels' model shows its design."""
        sample = super().sample(*arguments, **options)
        self.built_sample = self.built_sample or sample
        return sample

    def variable(self, code: str, kind: Kind = "any") -> Variable:
        variable = super().variable(code, kind)
        return learn([variable], self.source.tables(columns_used([variable]), TimeSpec(), None, self.scope), None)[0]


@dataclass(frozen=True, repr=False, eq=False)
class Model(Translated):
    """The `name` of glmkit's model and its `options`, with the variables in `scope` where it was specified.

    `translation` is the formula for glmkit, where that differs. A model that was fitted keeps its `built_sample`.
    """

    name: str
    formula: str
    frame: pd.DataFrame
    scope: Mapping[str, object]
    options: Mapping[str, Any]
    translation: str | None = None
    given_family: object = None
    built_sample: Sample | None = None

    def __getstate__(self) -> dict[str, object]:
        """The caller's variables, such as modules, cannot be pickled."""
        return {**vars(self), "scope": {}}

    @classmethod
    def of(cls, name: str, formula: str, data: Data, subset: Any, given: Mapping[str, object], *vectors: str) -> Self:
        """`vectors` are the keywords that this model has beside `missing`."""
        if others := given.keys() - {"missing", *vectors}:
            raise GlmkitError(f"{listing(sorted(others))}= has no translation. help(gk.{name}) lists glmkit's options.")
        if hasattr(data, "npartitions"):
            raise DataError(f"statsmodels' calls take no Dask frame. Use gk.{name}(formula, frame).")
        frame = pd.DataFrame(getattr(data, "to_pandas", lambda: data)())
        missing = "raise" if given.get("missing") == "none" else given.get("missing", "drop")
        model = cls(name, formula, frame if subset is None else frame.loc[subset], caller_scope(), {"missing": missing})
        return model.using(**{key: model._vector(key, given[key]) for key in vectors if given.get(key) is not None})

    def using(self, **options: object) -> Self:
        return replace(self, options={**self.options, **options})

    def weighted(self, weights: Vector, kind: str) -> "Model":
        if weights is None:
            return self
        if np.any((weights := self._vector("weights", weights)) == 0) and kind != "frequency":
            raise DataError(
                "statsmodels counts rows of weight 0 in its degrees of freedom, and glmkit does not. "
                f"Drop those rows, or use gk.{self.name}(..., weights=)."
            )
        return self.using(weights=weights, weight_type=kind)

    def _vector(self, name: str, given: object) -> Array:
        """statsmodels matches by position."""
        values = np.asarray(given)
        if isinstance(given, str) or values.shape not in ((), (len(self.frame),)):
            raise DataError(
                f"{name}= needs a number for each of the {len(self.frame):,} rows. "
                f"gk.{self.name} also takes a column's name."
            )
        return np.array(np.broadcast_to(values, len(self.frame)), float)

    def specify(self, formula: str) -> ModelCall:
        """Another formula on the same data, with no options."""
        return replace(specify(formula, self.frame, {}), scope=self.scope)

    def response_levels(self, kind: Kind) -> Sequence[object] | None:
        """The response's labels in patsy's order, or None for numbers."""
        call = self.specify(self.formula)
        only_response = Formula(call.response_code(self.formula), ())
        return call.sample(only_response, response=kind).design.response.levels

    def with_binomial_counts(self) -> "Model":
        """The model of a response with two columns, of which statsmodels takes the first to count the successes.

        They are `successes + failures`, or the indicators of two labels: so a bool's event is False.
        """
        left, _, right = self.formula.partition("~")
        depth = np.cumsum([(character in "([") - (character in ")]") for character in left])
        signs = [i for i, character in enumerate(left) if character == "+" and not depth[i]]
        if len(signs) != 1:
            levels = self.response_levels("any")
            return self if levels is None else self.using(event=levels[0])
        trials = self.specify(f"I({left}) ~ 1").sample().rows.map(lambda block: block.y, "trials")
        return replace(self, translation=f"{left[: signs[0]].strip()} ~{right}").using(trials=trials.to_numpy())

    def fit(
        self,
        *,
        cov_type: str = "nonrobust",
        cov_kwds: Mapping[str, object] | None = None,
        use_t: bool | None = None,
        scale: object = None,
        **search: object,
    ) -> Results:
        """Fit it. Options that only control statsmodels' optimiser, such as `disp` and `maxiter`, are not needed."""
        if others := search.keys() - SEARCH | ({"scale"} if scale is not None and self.name != "glm" else set()):
            raise GlmkitError(f"fit({listing(sorted(others))}=) has no translation. See help(gk.{self.name}).")
        covariance = Covariance.of(cov_type, cov_kwds or {})
        if covariance.kind in ("hac", "cluster") and self.counts_rows:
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
        fit, sample = self._fitted(**covariance.options(self.name, irls), cluster=self._clusters(covariance))
        uses_t = (self.name == "ols" and covariance.kind == "nonrobust") if use_t is None else use_t
        model = replace(self, built_sample=sample)
        df = covariance.degrees_of_freedom(fit, sample)
        fit = restated(fit, sample, covariance, scale, df, uses_t)
        if self.name == "ols" and not sample.design.info.has_intercept and model.k_constant:
            fit = about_the_mean(fit, sample, model.total_squares(centred=True), df)
        return KINDS[self.name](fit, model, cov_type, df)

    def fit_regularized(self, *_arguments: object, **_options: object) -> NoReturn:
        raise GlmkitError("fit_regularized has no translation. See gk.ridge, or gk.logit(..., firth=True).")

    def _call(self, options: Mapping[str, object]) -> _AsPatsy:
        call = lookup(self.name).specify(self.translation or self.formula, self.frame, options)
        return _AsPatsy(**vars(replace(call, scope=self.scope)))

    def _fitted(self, **more: object) -> tuple[Result, Sample]:
        options = {**self.options, **more}
        call = self._call(options)
        fit: Result = lookup(self.name).fit(call, options)
        if fit.omitted:
            raise DataError(
                f"{listing(fit.omitted)} cannot be estimated, being collinear or a perfect predictor, so statsmodels' "
                f"figures would be arbitrary. Leave it out, or use gk.{self.name}, which omits it and says why."
            )
        assert call.built_sample
        return fit, call.built_sample

    def _clusters(self, covariance: Covariance) -> list[Array] | None:
        """statsmodels takes a group for each row that was used, and glmkit one for each row of the data."""
        ways = covariance.groups()
        if any(np.ndim(way) and len(way) < len(self.frame) for way in ways):
            used = self._used
            ways = [way[used.cumsum() - 1] if len(way) == used.sum() else way for way in ways]
        return ways or None

    # The design, in the rows that are used

    @cached_property
    def _sample(self) -> Sample:
        auxiliary = {role: self.options.get(role) for role in _AUXILIARY}
        return self.built_sample or self._call(self.options).sample(response="any", auxiliary=auxiliary)

    @cached_property
    def _used(self) -> Mask:
        return np.asarray(self._sample.rows.mask("sample"))

    @property
    def counts_rows(self) -> bool:
        return self.options.get("weight_type") == "frequency"

    @cached_property
    def rows_counted(self) -> int:
        """statsmodels counts a row once whatever its frequency, even 0."""
        if not self._has_zero_frequencies:
            return self._sample.rows.size
        nonzero = np.where(self.options["weights"] == 0, 1.0, self.options["weights"])
        return replace(self, built_sample=None).using(weights=nonzero).rows_counted

    @cached_property
    def _has_zero_frequencies(self) -> bool:
        return self.counts_rows and not self.options["weights"].all()

    def refuse_zero_frequencies(self) -> None:
        if self._has_zero_frequencies:
            raise DataError(
                "statsmodels gives a value for the rows whose freq_weights is 0, and glmkit leaves them out. "
                "Drop those rows, or use predict(data)."
            )

    def vector(self, option: str, default: float) -> Array:
        """The weights, offset, exposure or trials."""
        return np.asarray(self.options[option][self._used] if option in self.options else default)

    def response(self) -> Array:
        """The response as numbers: the successes of a binomial, or the positions of the outcomes."""
        values = self._sample.rows.bare.collect(lambda block: block.y, "endog")
        levels = self._sample.design.response.levels
        if levels and "event" in self.options:
            values = values == levels.index(self.options["event"])
        return np.array(values, float)

    def total_squares(self, centred: bool) -> float:
        values = self.response()
        weights = np.broadcast_to(self.vector("weights", 1.0), values.shape)
        return float(weights @ (values - (np.average(values, weights=weights) if centred else 0.0)) ** 2)

    @cached_property
    def null_fit(self) -> Result:
        """The model with an intercept alone."""
        options = {name: option for name, option in self.options.items() if name not in ("event", "base")}
        options |= {name: self.vector(name, 1.0) for name in options.keys() & {"weights", *_AUXILIARY}}
        fit: Result = lookup(self.name).function("y ~ 1", {"y": self.response()}, **options)
        return fit

    @cached_property
    def k_constant(self) -> int:
        return int(spans_constant(self._sample.rows))

    @property
    def endog(self) -> Array:
        self.refuse_zero_frequencies()
        return np.asarray(self.response() / self.vector("trials", 1.0))

    @property
    def exog(self) -> Array:
        self.refuse_zero_frequencies()
        return np.array(self._sample.rows.raw().collect(Block.matrix, "exog").T)

    @property
    def endog_names(self) -> str:
        if self.translation or "event" in self.options:
            raise GlmkitError("endog_names has no translation for a response of two columns. Use formula.")
        return self._sample.design.response.name

    @property
    def exog_names(self) -> list[str]:
        """statsmodels adds alpha to them when it fits a negative binomial."""
        names = list(self._sample.design.info.names)
        return [*names, "alpha"] if self.name == "nbreg" and self.built_sample else names
