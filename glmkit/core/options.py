"""The options that all models share, checked once."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from inspect import Parameter

import pandas as pd

from glmkit.arrays import Array
from glmkit.data.weights import KINDS
from glmkit.errors import GlmkitError, choose, whole_number

_VCE = ("classical", "oim", "eim", "robust", "hc0", "hc1", "hc2", "hc3", "hac", "cluster", "bootstrap")
_OTHER_VCE = {"r": "robust", "boot": "bootstrap", "ols": "classical", "nonrobust": "classical", "iid": "classical"}

# Stata's names for the kinds of weight, such as aweight and aw.
_STATA_WEIGHTS = {kind[0] + ending: kind for kind in KINDS for ending in ("w", "weight", "weights")}

# Options of Stata, R, statsmodels and scikit-learn, with what to write in their place.
_FOREIGN = {
    "robust cov_type cov_kwds vcov se se_type": "Write vce='robust' or vce='hc3', or cluster='id'.",
    "clusters groups": "Write cluster='id'.",
    "strata psu fpc": "Survey strata are not supported. For sampling units, write cluster='id'.",
    "maxlags lag": "Write vce='hac' with lags=.",
    "absorb fe fixef fixed_effects entity_effects": "Write 'y ~ x | id', or for a binary response use clogit.",
    "noconstant nocons intercept fit_intercept": "To leave out the intercept, add - 1 to the formula.",
    "aweight fweight pweight iweight freq_weights var_weights sample_weight": "Write weights= with weight_type=.",
    "where query": "Write subset='age > 30'.",
    "na_action dropna": "Rows with a missing value are dropped, unless missing='raise'.",
    "by group groupby": "For a fit in each group, write df.groupby('g').regress(...).",
    "eform irr rrr beta": "It is the table's option: write fit.summary(eform=True) or fit.summary(beta=True).",
    "alpha lambda_ lam": "The confidence level is level=0.95, the penalty is penalty=, and lasso's mix is l1_ratio=.",
    "tau q quantiles": "Write quantile=0.5, or a list.",
    "ll ul left right": "For a censored response, use tobit with lower= and upper=.",
    "inflate exog_infl": "In zip, zinb and hurdle, write zero='x + z'.",
    "dist": "Write family=. For a zero-inflated negative binomial, use zinb.",
    "nfolds cv": "Write folds=.",
    "ncomp n_components": "Write components=.",
    "pr pe": "In stepwise, write criterion='p' with p_remove= and p_enter=.",
    "psi npsi n_breakpoints": "Write breaks= for a count of breakpoints, or at= for known ones.",
    "baseoutcome ref": "Write base= for an outcome, and C(g, Treatment('level')) for a regressor.",
}

_HELP = {
    "vce": '"classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"',
    "cluster": 'a column, or two as a list or as "firm + year"',
    "lags": 'for vce="hac", the longest lag at which errors are correlated',
    "reps": 'for vce="bootstrap", the number of resamples: 500 by default',
    "seed": "the seed of the resamples: 0 by default",
    "weights": "a column of weights",
    "weight_type": '"analytic", "frequency", "probability" or "importance"',
    "subset": "a query string or a boolean mask; lags are taken before it applies",
    "missing": '"drop" (default) or "raise"',
    "time": "the column that orders lags",
    "panel": "the column within whose values lags are taken",
    "freq": "the length of a period of time=",
    "level": "the confidence level: 0.95 by default",
}

ColumnLike = str | int | pd.Series | Array | Sequence[object]
"""A column's name, an expression over the columns, or a value for each row."""


@dataclass(slots=True)
class Options:
    """After checking, `vce` and `weight_type` hold what was implied."""

    vce: str | None = None
    cluster: ColumnLike | None = None
    lags: int | None = None
    reps: int | None = None
    seed: int | None = None
    weights: ColumnLike | None = None
    weight_type: str | None = None
    subset: ColumnLike | None = None
    missing: str = "drop"
    time: ColumnLike | None = None
    panel: ColumnLike | None = None
    freq: str | float | None = None
    level: float = 0.95
    states_vce: bool = field(default=False, init=False)  # whether the kind of errors was given or implied

    @property
    def clusters(self) -> list[object]:
        """Each way of clustering, as it was given."""
        return _clusters(self.cluster)

    def __post_init__(self) -> None:
        self.missing = choose("missing", self.missing, ("drop", "raise"))
        self.level = confidence_level(self.level)
        if self.weight_type is not None:
            self.weight_type = choose("weight_type", self.weight_type, KINDS, _STATA_WEIGHTS)
        given, self.vce = self.vce, self._implied_vce()
        self.states_vce = given is not None or self.vce != "classical"
        for option, needs, met in [
            ("weight_type", "weights=", self.weights is not None),
            ("freq", "time=", self.time is not None),
            ("lags", "vce='hac'", self.vce == "hac"),
            ("reps", "vce='bootstrap'", self.vce == "bootstrap"),
            ("seed", "vce='bootstrap'", self.vce == "bootstrap"),
        ]:
            if not met and getattr(self, option) is not None:
                raise GlmkitError(f"{option}= has no effect without {needs}. Add that, or leave {option}= out.")
        if self.vce == "hac":
            self._check_hac()
        if self.vce == "bootstrap":
            self.reps = whole_number("reps", 500 if self.reps is None else self.reps, least=2)
            self.seed = whole_number("seed", self.seed or 0, least=0)

    def _implied_vce(self) -> str:
        if self.vce is None:
            return "cluster" if self.clusters else "robust" if self.weight_type == "probability" else "classical"
        if stata := re.fullmatch(r"cl(?:uster)?[ (]\s*(.+?)\)?", str(self.vce)):
            raise GlmkitError(f"Write cluster={stata[1]!r} in place of vce={self.vce!r}.")
        vce = choose("vce", self.vce, _VCE, _OTHER_VCE).replace("oim", "classical")
        if self.clusters and vce in ("robust", "cluster"):
            return "cluster"
        if vce == "cluster":
            raise GlmkitError("vce='cluster' needs cluster=, the column that holds the groups.")
        if self.clusters and (vce != "bootstrap" or len(self.clusters) > 1):
            raise GlmkitError(f"vce={self.vce!r} cannot be combined with this cluster=. Leave one of them out.")
        if self.weight_type == "probability" and vce in ("classical", "eim"):
            raise GlmkitError(f"Probability weights need robust errors, not vce={self.vce!r}. Leave vce= out.")
        return vce

    def _check_hac(self) -> None:
        if self.lags is None:
            raise GlmkitError("vce='hac' needs lags=, the longest lag at which errors are correlated.")
        self.lags = whole_number("lags", self.lags, least=0)
        if self.weight_type == "frequency":
            raise GlmkitError("Repeated rows have no order in time, so vce='hac' takes no frequency weights.")


SHARED = {
    option.name: Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default, annotation=option.type)
    for option in fields(Options)
    if option.init
}


def describe_options(names: Iterable[str]) -> str:
    """The help on some of the shared options."""
    lines = [f"    {name:<13}{_HELP[name]}" for name in names]
    return "\n".join(["Shared options. A column may be a name, an expression, a Series or an array.", "", *lines])


def translation(option: str) -> str:
    """A sentence on what to write in place of another package's option, or nothing."""
    return next((f" {advice}" for names, advice in _FOREIGN.items() if option in names.split()), "")


def _clusters(cluster: object) -> list[object]:
    if cluster is None:
        return []
    if not isinstance(cluster, list | tuple):
        return [cluster]
    if len(cluster) in (1, 2):
        return list(cluster)
    if len(cluster) < 10 and all(isinstance(name, str) for name in cluster):
        raise GlmkitError(f"cluster= takes one column or two, not {len(cluster)}.")
    return [cluster]


def confidence_level(level: object) -> float:
    """A level that lies strictly between 0 and 1."""
    if not isinstance(level, float) or not 0 < level < 1:
        raise GlmkitError(f"level must lie between 0 and 1, as in level=0.95, not {level!r}.")
    return level
