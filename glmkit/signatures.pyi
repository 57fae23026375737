# Written by tools/signatures.py. At run time, each class here is `Result` itself.
import collections.abc

import pandas

import glmkit.arrays
import glmkit.report.outputs
import glmkit.results.result

__all__ = [
    "cloglog",
    "glm",
    "logit",
    "mlogit",
    "nbreg",
    "nls",
    "ols",
    "pcr",
    "piecewise",
    "poisson",
    "probit",
    "regress",
    "ridge",
]

class SharedResult(glmkit.results.result.Result):
    nobs: int
    df_model: float
    df_resid: float
    llf: float
    aic: float
    bic: float
    wald_chi2: float
    weight_type: str
    sum_of_weights: float
    rsquared: float
    rsquared_adj: float
    rmse: float
    ssr: float
    ess: float
    tss: float
    deviance: float
    null_deviance: float
    pearson_chi2: float
    scale: float
    fvalue: float
    f_pvalue: float
    r: float
    llnull: float
    llr: float
    llr_pvalue: float
    prsquared: float

def glm(
    formula: str | list[str],
    data: object,
    *,
    family: str = "gaussian",
    link: str | float | None = None,
    alpha: float | None = None,
    var_power: float | None = None,
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    trials: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    event: collections.abc.Hashable | None = None,
    start: collections.abc.Mapping[str, float]
    | collections.abc.Sequence[float]
    | pandas.Series
    | glmkit.arrays.Array
    | None = None,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> GLMResult:
    r"""A generalised linear model, by maximum likelihood.

    family     gaussian, binomial, poisson, gamma, exponential, inverse_gaussian, quasipoisson, quasibinomial,
               negative_binomial (alpha= is estimated unless given) or tweedie (with var_power=)
    link       identity, log, logit, probit, cloglog, loglog, cauchit, inverse, inverse_squared, sqrt, or a power
    offset     a column that enters with a coefficient of 1; exposure= enters so as its log
    trials     a column of binomial totals, of which the response is a count or a proportion
    event      the label of a binomial response that counts as a success
    start      starting values, by name or in order; none are needed

    Besides what every result has: deviance, null_deviance, pearson_chi2, scale, separated, resid_pearson and
    resid_deviance.

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def logit(
    formula: str | list[str],
    data: object,
    *,
    event: collections.abc.Hashable | None = None,
    firth: bool = False,
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    trials: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    start: collections.abc.Mapping[str, float]
    | collections.abc.Sequence[float]
    | pandas.Series
    | glmkit.arrays.Array
    | None = None,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> GLMResult:
    r"""Logistic regression of a response that is 0 or 1, true or false, or one of two labels.

    event      the label that counts as a success, where it is not true, a word for yes or the last category
    firth      True for Firth's penalised likelihood, whose estimates are finite under separation
    trials     a column of totals, of which the response is a count or a proportion
    offset, exposure and start are as in `glm`

    Besides what `glm` gives: llnull, llr, llr_pvalue and prsquared.

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def probit(
    formula: str | list[str],
    data: object,
    *,
    event: collections.abc.Hashable | None = None,
    firth: bool = False,
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    trials: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    start: collections.abc.Mapping[str, float]
    | collections.abc.Sequence[float]
    | pandas.Series
    | glmkit.arrays.Array
    | None = None,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> GLMResult:
    r"""Probit regression of a response that is 0 or 1, true or false, or one of two labels.

    event      the label that counts as a success, where it is not true, a word for yes or the last category
    firth      True for Firth's penalised likelihood, whose estimates are finite under separation
    trials     a column of totals, of which the response is a count or a proportion
    offset, exposure and start are as in `glm`

    Besides what `glm` gives: llnull, llr, llr_pvalue and prsquared.

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def cloglog(
    formula: str | list[str],
    data: object,
    *,
    event: collections.abc.Hashable | None = None,
    firth: bool = False,
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    trials: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    start: collections.abc.Mapping[str, float]
    | collections.abc.Sequence[float]
    | pandas.Series
    | glmkit.arrays.Array
    | None = None,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> GLMResult:
    r"""Complementary log-log regression of a response that is 0 or 1, true or false, or one of two labels.

    event      the label that counts as a success, where it is not true, a word for yes or the last category
    firth      True for Firth's penalised likelihood, whose estimates are finite under separation
    trials     a column of totals, of which the response is a count or a proportion
    offset, exposure and start are as in `glm`

    Besides what `glm` gives: llnull, llr, llr_pvalue and prsquared.

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def poisson(
    formula: str | list[str],
    data: object,
    *,
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    start: collections.abc.Mapping[str, float]
    | collections.abc.Sequence[float]
    | pandas.Series
    | glmkit.arrays.Array
    | None = None,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> GLMResult:
    r"""Poisson regression of a count. `exposure` is the time or population at risk.

    Besides what `glm` gives: llnull, llr, llr_pvalue and prsquared.

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def nbreg(
    formula: str | list[str],
    data: object,
    *,
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    start: collections.abc.Mapping[str, float]
    | collections.abc.Sequence[float]
    | pandas.Series
    | glmkit.arrays.Array
    | None = None,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> GLMResult:
    r"""Negative binomial regression of a count whose variance is mean + alpha * mean^2.

    Besides what `poisson` gives: alpha, alpha_se, and the test of alpha = 0 as chibar2 and chibar2_pvalue.

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def mlogit(
    formula: str | list[str],
    data: object,
    *,
    base: collections.abc.Hashable | None = None,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> MultinomialResult:
    r"""Multinomial logistic regression of a response with several outcomes.

    base       the outcome that the others are compared with; by default the most frequent
               that separation does not rule out

    `params` is indexed by (outcome, term), and `predict` gives a frame of probabilities.
    Besides what every result has: llnull, llr, llr_pvalue, prsquared, base and separated.

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def ols(
    formula: str | list[str],
    data: object,
    *,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> SharedResult:
    r"""Linear regression by least squares.

    Besides what every result has: rsquared, rsquared_adj, r, fvalue, f_pvalue, ssr, ess, tss, rmse and beta.

    >>> import glmkit as gk
    >>> round(gk.ols("strength ~ stretch", gk.datasets.load("fibre")).rsquared, 4)
    0.952

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def nls(
    formula: str | list[str],
    data: object,
    *,
    start: collections.abc.Mapping[str, float | None] | None = None,
    bounds: collections.abc.Mapping[str, tuple[float | None, float | None]] | None = None,
    error: str = "additive",
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> NonlinearResult:
    r"""Nonlinear least squares. The right side is plain arithmetic, with parameters written {b} or {b=0.5}.

    start   starting values by name. Its keys are parameters too, without braces, and a value may be None.
            What is not given is searched for.
    bounds  limits by name, as in {"b": (0, None)}
    error   "additive" for y = f(x) + e, or "multiplicative" for y = f(x) * exp(e), which is fitted on the log scale

    Besides what every result has: rsquared (about the mean), rsquared_adj, ssr, tss and rmse, all on the scale
    of the fit, and rsquared_original on the scale of y.

    >>> import glmkit as gk
    >>> fit = gk.nls("y ~ {a} * exp({b} * x)", {"x": [0, 1, 2, 3], "y": [5.1, 2.9, 1.9, 1.1]})
    >>> print(fit.equation(digits=3))
    y = 5.06 * exp(-0.514 * x)

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def pcr(
    formula: str | list[str],
    data: object,
    *,
    components: int | str = "cv",
    folds: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
) -> ComponentsResult:
    r"""Least squares on the leading principal components of the standardised regressors.

    `components` is a count, or "cv" for the count with the least error over `folds` (10) drawn from `seed` (0).
    Besides params on the data's scale: components, explained_variance, loadings, cv_rmse, beta, rsquared and rmse.

    >>> import glmkit as gk
    >>> fit = gk.pcr("CS ~ GDP + L(GDP) + L(CS)", gk.datasets.load("consumption"), components=1)
    >>> bool(fit.explained_variance[1] > 0.99)
    True

    Shared options. A column may be a name, an expression, a Series or an array.

        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
    """

def piecewise(
    formula: str | list[str],
    data: object,
    *,
    by: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    breaks: int | str | None = None,
    at: object = None,
    continuous: bool = False,
    min_size: float | None = None,
    common: str | list[str] | None = None,
    start: collections.abc.Mapping[str, float | None] | None = None,
    bounds: collections.abc.Mapping[str, tuple[float | None, float | None]] | None = None,
    vce: str | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    lags: int | None = None,
    reps: int | None = None,
    seed: int | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
    level: float = 0.95,
) -> PiecewiseResult:
    r"""Piecewise regression, with the breakpoints that minimise the sum of squares.

    The formula holds in each segment with coefficients of its own. A list of formulas gives each segment its own
    curve, which may have {b} parameters.

    by          the variable in which the breaks lie: by default, the only numeric regressor. It may be a date.
    breaks      how many there are (1 by default), or "auto" to choose by BIC
    at          known breakpoints, in place of a search
    continuous  True for a line without jumps: only the slope in `by` changes
    min_size    the least rows in a segment, or their fraction. By default 5%, but no more than 20 rows.
    common      terms that have one coefficient for all segments
    start, bounds  as in nls, for each curve that has a parameter of that name

    Besides what every result has: breakpoints, breakpoints_conf_int(), break_test(), segments, ssr_profile(), ssr,
    rmse, rsquared and rsquared_adj.

    >>> import glmkit as gk
    >>> line = {"x": range(1, 9), "y": [1.0, 1.1, 0.9, 1.0, 2.1, 2.9, 4.0, 5.0]}
    >>> gk.piecewise("y ~ x", line, continuous=True).breakpoints.round(2)
    array([3.92])

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

def ridge(
    formula: str | list[str],
    data: object,
    *,
    penalty: float | str = "gcv",
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
) -> RidgeResult:
    r"""Least squares plus `penalty` times the squared slopes of the regressors scaled to unit variance (divisor n).

    The intercept is not penalised. `penalty` is a number, or is chosen by "gcv" or by exact leave-one-out, "loo".
    Besides params on the data's scale: penalty, df_model (effective), gcv, beta, rsquared, rmse, path and criteria.

    >>> import glmkit as gk
    >>> round(gk.ridge("strength ~ stretch", gk.datasets.load("fibre"), penalty=6).df_model, 4)
    0.8

    Shared options. A column may be a name, an expression, a Series or an array.

        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
    """

def regress(
    formula: str | list[str],
    data: object,
    model: str | None = None,
    *,
    alpha: object = ...,
    at: object = ...,
    base: object = ...,
    bounds: object = ...,
    breaks: object = ...,
    by: object = ...,
    cluster: object = ...,
    common: object = ...,
    components: object = ...,
    continuous: object = ...,
    error: object = ...,
    event: object = ...,
    exposure: object = ...,
    family: object = ...,
    firth: object = ...,
    folds: object = ...,
    freq: object = ...,
    lags: object = ...,
    level: object = ...,
    link: object = ...,
    min_size: object = ...,
    missing: object = ...,
    offset: object = ...,
    panel: object = ...,
    penalty: object = ...,
    reps: object = ...,
    seed: object = ...,
    start: object = ...,
    subset: object = ...,
    time: object = ...,
    trials: object = ...,
    var_power: object = ...,
    vce: object = ...,
    weight_type: object = ...,
    weights: object = ...,
) -> AnyResult:
    r"""Fit the model that suits the call, and return its result, which prints as Stata's table.

    `model=` names the model. Each model's function, such as `glmkit.logit`, documents its own options.
    Without it, the first of these that holds picks the model:

        piecewise  breaks=, at=, continuous= or a list of formulas is given
        glm        family= is given
        nls        the formula has {b}, or start= is given
        logit      event= is given, or the response has two labels
        mlogit     the response has more labels
        ols        any other response

    Shared options. A column may be a name, an expression, a Series or an array.

        vce          "classical" (default), "eim", "robust", "hc0" to "hc3", "hac" or "bootstrap"
        cluster      a column, or two as a list or as "firm + year"
        lags         for vce="hac", the longest lag at which errors are correlated
        reps         for vce="bootstrap", the number of resamples: 500 by default
        seed         the seed of the resamples: 0 by default
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
        level        the confidence level: 0.95 by default
    """

class GLMResult(SharedResult):
    family: str
    link: str
    alpha: float
    var_power: float
    event: collections.abc.Hashable
    firth: bool
    penalised_llf: float
    alpha_se: float
    chibar2: float
    chibar2_pvalue: float
    @property
    def resid_deviance(self) -> pandas.Series:
        r"""The signed roots of each row's share of the `deviance`."""
    @property
    def resid_pearson(self) -> pandas.Series:
        r"""The residuals over their standard deviations at dispersion 1. Their squares add up to `pearson_chi2`."""
    @property
    def resid_response(self) -> pandas.Series:
        r"""The same as `resid`."""

class MultinomialResult(SharedResult):
    base: collections.abc.Hashable

class NonlinearResult(SharedResult):
    error: str
    rsquared_original: float

class ComponentsResult(SharedResult):
    components: int
    @property
    def cv_rmse(self) -> pandas.Series:
        r"""The cross-validated root mean squared error with each count of components."""
    @property
    def explained_variance(self) -> pandas.Series:
        r"""The share of the standardised regressors' variance in each component that was used."""
    @property
    def loadings(self) -> pandas.DataFrame:
        r"""Each component's weights on the standardised regressors, of unit length and with the largest positive."""

class PiecewiseResult(SharedResult):
    breaks: int
    def break_test(self) -> glmkit.report.outputs.Test:
        r"""The test of no break at all: Chow's at known points, and otherwise the largest F for one break.

        The second has a simulated p-value, the same on every run, that allows for the search. Both honour `vce=`.
        """
    @property
    def breakpoints(self) -> glmkit.arrays.Array | pandas.Index:
        r"""The breakpoints in order, as dates if `by` holds them. That of a jump is the last value on its left."""
    def breakpoints_conf_int(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""For each breakpoint, the span of the points that the data does not reject: `lower` and `upper`."""
    @property
    def segments(self) -> pandas.DataFrame:
        r"""A row for each segment: its `first` and `last` value of `by`, its `nobs` and its own coefficients."""
    def ssr_profile(self, which: int = 1) -> pandas.Series:
        r"""The sum of squares by the place of one breakpoint, counted from 1, with any others where they are."""

class RidgeResult(SharedResult):
    penalty: float
    gcv: float
    loo: float
    @property
    def criteria(self) -> pandas.DataFrame:
        r"""At each penalty of `path`: the slopes' effective `df`, `gcv` and, if it chose the penalty, `loo`."""
    @property
    def path(self) -> pandas.DataFrame:
        r"""The coefficients on the data's scale, in a row for each of a range of penalties."""
    @property
    def standardised_path(self) -> pandas.DataFrame:
        r"""The slopes of `path` in standard deviations, as a ridge trace draws them."""

class AnyResult(SharedResult):
    penalty: float
    gcv: float
    loo: float
    @property
    def criteria(self) -> pandas.DataFrame:
        r"""At each penalty of `path`: the slopes' effective `df`, `gcv` and, if it chose the penalty, `loo`."""
    @property
    def path(self) -> pandas.DataFrame:
        r"""The coefficients on the data's scale, in a row for each of a range of penalties."""
    @property
    def standardised_path(self) -> pandas.DataFrame:
        r"""The slopes of `path` in standard deviations, as a ridge trace draws them."""
    breaks: int
    def break_test(self) -> glmkit.report.outputs.Test:
        r"""The test of no break at all: Chow's at known points, and otherwise the largest F for one break.

        The second has a simulated p-value, the same on every run, that allows for the search. Both honour `vce=`.
        """
    @property
    def breakpoints(self) -> glmkit.arrays.Array | pandas.Index:
        r"""The breakpoints in order, as dates if `by` holds them. That of a jump is the last value on its left."""
    def breakpoints_conf_int(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""For each breakpoint, the span of the points that the data does not reject: `lower` and `upper`."""
    @property
    def segments(self) -> pandas.DataFrame:
        r"""A row for each segment: its `first` and `last` value of `by`, its `nobs` and its own coefficients."""
    def ssr_profile(self, which: int = 1) -> pandas.Series:
        r"""The sum of squares by the place of one breakpoint, counted from 1, with any others where they are."""
    components: int
    @property
    def cv_rmse(self) -> pandas.Series:
        r"""The cross-validated root mean squared error with each count of components."""
    @property
    def explained_variance(self) -> pandas.Series:
        r"""The share of the standardised regressors' variance in each component that was used."""
    @property
    def loadings(self) -> pandas.DataFrame:
        r"""Each component's weights on the standardised regressors, of unit length and with the largest positive."""
    error: str
    rsquared_original: float
    base: collections.abc.Hashable
    family: str
    link: str
    alpha: float
    var_power: float
    event: collections.abc.Hashable
    firth: bool
    penalised_llf: float
    alpha_se: float
    chibar2: float
    chibar2_pvalue: float
    @property
    def resid_deviance(self) -> pandas.Series:
        r"""The signed roots of each row's share of the `deviance`."""
    @property
    def resid_pearson(self) -> pandas.Series:
        r"""The residuals over their standard deviations at dispersion 1. Their squares add up to `pearson_chi2`."""
    @property
    def resid_response(self) -> pandas.Series:
        r"""The same as `resid`."""
