# Written by tools/signatures.py. At run time, each class here is `Result` itself.
# ruff: noqa: E501
# mypy: disable-error-code="assignment, override"
import collections.abc
import os

import matplotlib.axes
import pandas

import glmkit.arrays
import glmkit.report.equations
import glmkit.report.explanation
import glmkit.report.outputs
import glmkit.report.report
import glmkit.results.classification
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
    @property
    def model(self) -> str:
        r"""The name of the model in the registry."""
    @property
    def formula(self) -> str:
        r"""The formula as it was written."""
    @property
    def notes(self) -> list[str]:
        r"""What is printed under the table: rows dropped, columns omitted, and the like."""
    @property
    def params(self) -> pandas.Series:
        r"""The coefficients, NaN where a column is omitted."""
    @property
    def bse(self) -> pandas.Series:
        r"""The standard errors."""
    @property
    def tvalues(self) -> pandas.Series:
        r"""The t or z statistics."""
    @property
    def pvalues(self) -> pandas.Series:
        r"""The two-sided p-values."""
    @property
    def beta(self) -> pandas.Series:
        r"""The coefficients in standard deviations of the response, for one standard deviation of their column."""
    @property
    def omitted(self) -> list[collections.abc.Hashable]:
        r"""The columns that have no coefficient."""
    @property
    def sample(self) -> pandas.Series:
        r"""A mask on the data's index, true in the rows that were used."""
    @property
    def separated(self) -> pandas.Series:
        r"""A mask on the data's index, true in the rows that were dropped because they are predicted perfectly."""
    @property
    def steps(self) -> pandas.DataFrame:
        r"""What `stepwise` did to arrive at this model."""
    @property
    def passes(self) -> int:
        r"""How many times this fit, and what has been asked of it since, has read all of a Dask frame."""
    def conf_int(self, *, level: float | None = None, method: str = "wald") -> pandas.DataFrame:
        r"""Intervals, in the columns `lower` and `upper`: "wald", or "profile" to invert the likelihood ratio test."""
    def cov_params(self) -> pandas.DataFrame:
        r"""The covariance of the coefficients."""
    def tidy(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""A row for each coefficient: its estimate, standard error, test and interval."""
    def glance(self) -> pandas.DataFrame:
        r"""One row of the model's statistics."""
    def summary(
        self, beta: bool = False, eform: bool = False, *, level: float | None = None
    ) -> glmkit.report.report.Report:
        r"""Stata's table. `beta` shows standardised coefficients, and `eform` exponentiated ones."""
    def equation(self, digits: int = 7) -> glmkit.report.equations.Equation:
        r"""The fitted equation, with polynomials in plain powers."""
    def explain(self, *, level: float | None = None) -> glmkit.report.explanation.Explanation:
        r"""In plain words: what each coefficient means, whether it is significant, and how well the model fits."""
    def plot(
        self, kind: str | None = None, ax: matplotlib.axes.Axes | None = None, **options: object
    ) -> matplotlib.axes.Axes:
        r"""Draw on matplotlib's axes `ax`, or on new ones, and return them. Without a kind, draw what suits the model.

        "fit"           the data, the curve and its bands, along the column x=, with other columns held at=
        "coefficients"  the estimates and their intervals
        "residuals"     four panels, or as many as `ax` holds
        "margins"       average marginal effects; with by= or at=, average predictions
        "control"       the range of x that keeps the response between low= and high=
        "roc", "profile", "trace"   of a binary model, a breakpoint, and a ridge regression
        """
    def save(self, path: str | os.PathLike[str]) -> None:
        r"""Write the model as JSON, without any rows of the data. `gk.load(path)` reads it back."""
    @property
    def fittedvalues(self) -> pandas.Series | pandas.DataFrame:
        r"""The fitted means on the data's index, NaN where a row was not used."""
    @property
    def resid(self) -> pandas.Series | pandas.DataFrame:
        r"""The response less the fitted mean. For several outcomes, the response is 1 for the one that happened."""
    def augment(self) -> pandas.DataFrame:
        r"""The columns that the model used, with each row's `fitted` value and `resid`."""
    def predict(
        self,
        new: object = None,
        kind: str = "mean",
        *,
        interval: str | None = None,
        level: float | None = None,
        weights: object = None,
    ) -> pandas.Series | pandas.DataFrame:
        r"""Predictions on the index of `new`, a frame or a dict; without it, for the rows of the fit.

        kind      "mean", "link", "class" for the likeliest outcome, or "original" to undo a logged response
        interval  "confidence" for the mean or "prediction" for a new observation, which gives a frame
        weights   after analytic or importance weights, those of the new observations, unless their columns give them

        A row is NaN if it lacks a value, or if its prediction would depend on an omitted column.
        """
    def forecast(
        self, new: object, *, interval: str | None = None, level: float | None = None, weights: object = None
    ) -> pandas.DataFrame:
        r"""Continue from the end of the sample over the rows of `new`, using each forecast as the lag of the next.

        `new` has the future of the other regressors or, if there are none, is a count of periods. The intervals allow
        for the error in the coefficients and, unless interval="confidence", for every shock since the sample ended.
        `weights` are those of the new rows, as in `predict`.

        >>> import glmkit as gk
        >>> fit = gk.ols("CS ~ L(CS) + GDP", gk.datasets.load("consumption"))
        >>> fit.forecast({"GDP": [13000, 13100]})["std_error"].is_monotonic_increasing
        True
        """
    def inverse(
        self,
        y0: float,
        *,
        x: str | None = None,
        at: collections.abc.Mapping[str, object] | None = None,
        interval: str | None = None,
        level: float | None = None,
        approximate: bool = False,
        within: tuple[float, float] | None = None,
        weights: float | str | None = None,
    ) -> glmkit.report.outputs.Inverse:
        r"""The x behind an observed `y0` or, with interval="confidence", behind a mean such as an ED50.

        The interval holds each x whose band covers y0. A model without normal errors has the confidence band alone.
        `approximate` takes the band to be z times sigma on each side or, for a mean, uses the delta method.
        `x` names the column to solve for, `at` holds the others, and `within` confines the search. After analytic or
        importance weights, the observation's weight follows from x, `at` and y0, or is given in `weights`.

        >>> import glmkit as gk
        >>> stretch = gk.ols("strength ~ stretch", gk.datasets.load("fibre")).inverse(5.0)
        >>> round(stretch.estimate, 2), round(stretch.lower, 2), round(stretch.upper, 2)
        (5.65, 4.39, 6.91)
        """
    def control(
        self,
        low: float | None,
        high: float | None,
        *,
        level: float | None = None,
        approximate: bool = False,
        x: str | None = None,
        at: collections.abc.Mapping[str, object] | None = None,
        within: tuple[float, float] | None = None,
        weights: float | str | None = None,
    ) -> glmkit.report.outputs.Range:
        r"""The least and greatest x between which a new y stays within `low` to `high`, with probability `level`.

        It is where the whole prediction band lies between the limits. `approximate` takes the band to be z times
        sigma on each side. A limit may be None. `x`, `at`, `within` and `weights` are as in `inverse`.

        >>> import glmkit as gk
        >>> [round(end, 2) for end in gk.ols("strength ~ stretch", gk.datasets.load("fibre")).control(3, 7)]
        [4.57, 6.72]
        """
    def means(
        self,
        by: str | collections.abc.Sequence[str] | None = None,
        at: collections.abc.Mapping[str, object] | str | None = None,
        *,
        level: float | None = None,
    ) -> pandas.DataFrame:
        r"""The average prediction if every row had each level of `by`, or each value in `at`: predictive margins."""
    def margins(
        self,
        at: collections.abc.Mapping[str, object] | str | None = None,
        *,
        variables: str | collections.abc.Sequence[str] | None = None,
        level: float | None = None,
    ) -> pandas.DataFrame:
        r"""The average marginal effect of each variable, through all the terms that it enters.

        A factor has a row for the change from its base to each other level. `at` sets columns to a value, or to each
        of a list, which adds a level to the index. So does each outcome of a model that has several. at="means" sets
        every column of numbers to its mean, and leaves the factors as they are.

        >>> import glmkit as gk
        >>> fit = gk.ols("food ~ income + I(income ** 2)", gk.datasets.load("engel"))
        >>> fit.margins(at={"income": [500, 2000]})["estimate"].round(3).tolist()
        [0.644, 0.446]
        """
    def test(self, equations: str | collections.abc.Sequence[str], /, *more: str) -> glmkit.report.outputs.Test:
        r"""The Wald test of some equations together, or that all of a term's coefficients are 0: Stata's `test`.

        Write "a = b, c = 0", "a = b = 0", "a b" or "C(rank)". A nonlinear equation is tested by the delta method.

        >>> import glmkit as gk
        >>> gk.ols("strength ~ stretch", gk.datasets.load("fibre")).test("stretch = 1")
         ( 1)  stretch = 1
        <BLANKLINE>
               F(  1,    22) =   11.81
                    Prob > F =    0.0024
        """
    def lincom(
        self, expression: str, *, eform: bool = False, level: float | None = None
    ) -> glmkit.report.outputs.Estimate:
        r"""A linear combination of coefficients, such as "a + 2 * b". `eform` gives its exponential."""
    def nlcom(self, expression: str, *, level: float | None = None) -> glmkit.report.outputs.Estimate:
        r"""Any smooth function of the coefficients, such as "GDP / (1 - L(CS))", by the delta method."""
    def anova(self) -> pandas.DataFrame:
        r"""A Wald test of each term, after all the others but those that contain it (type II).

        The columns are `df`, `statistic` and `p_value`, and `sum_sq` for least squares with classical errors.
        """
    def linearity(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""The F, t and correlation tests of a simple regression, each with its `critical` value. They agree."""
    def check(
        self, expected: collections.abc.Mapping[str, tuple[float | None, float | None]], *, level: float | None = None
    ) -> pandas.DataFrame:
        r"""Compare coefficients, or functions of them, with the ranges that theory expects. None is no bound.

        `estimate_ok` says that the estimate is in the range and `interval_ok` that its whole interval is. The
        `verdict` is "contradicted" only if the whole interval is outside.
        """
    def diagnose(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""A row for each check that applies: its `statistic`, `p_value`, whether it is `flagged`, and its `reading`.

        A test is flagged if its p-value is below 1 - `level`. Serial correlation is checked only if the fit has
        `time=`, `panel=`, a lag or vce="hac"; `dwatson()` and `bgodfrey()` take any rows in their order.
        """
    def hettest(self, *, rhs: bool = False, iid: bool = False, fstat: bool = False) -> glmkit.report.outputs.Test:
        r"""Breusch and Pagan's test that the variance does not move with the fitted values or, if `rhs`, the regressors.

        It takes the errors to be normal. `iid` (Koenker's N R²) and `fstat` do not. R's `bptest` is rhs and iid.
        """
    def white(self) -> glmkit.report.outputs.Test:
        r"""White's test, on the regressors with their squares and products: Stata's `estat imtest, white`."""
    def ovtest(self) -> glmkit.report.outputs.Test:
        r"""Ramsey's RESET: the F test of adding the second to fourth powers of the fitted values."""
    def dwatson(self) -> float:
        r"""The Durbin-Watson statistic, which is near 2 if successive residuals are unrelated."""
    def bgodfrey(self, lags: int = 1) -> glmkit.report.outputs.Test:
        r"""Breusch and Godfrey's test of serial correlation up to `lags` periods apart. It allows a lagged response."""
    def normality(self) -> glmkit.report.outputs.Test:
        r"""Jarque and Bera's test that the residuals have the skewness and kurtosis of a normal distribution."""
    def vif(self) -> pandas.Series:
        r"""Each column's variance inflation factor, 1 / (1 - R²) from its regression on the others, greatest first."""
    def influence(self) -> pandas.DataFrame:
        r"""Each row's `leverage`, `rstandard`, `rstudent`, `cooks_d` and `dffits`, on the data's index.

        Outside least squares the residuals are Pearson's, and the effect of leaving a row out is that of one step.
        """
    def roc(self) -> glmkit.results.classification.Roc:
        r"""The ROC curve and the area under it, `auc`."""
    def gof(self, groups: int | None = 10) -> glmkit.report.outputs.Test:
        r"""The Hosmer-Lemeshow test over quantiles of the probability; with None, Pearson's over covariate patterns.

        After a Poisson model it is Pearson's test over the rows, with the deviance beside it.
        """
    def classification(self, cutoff: float = 0.5) -> glmkit.results.classification.Classification:
        r"""Predict an event where its probability is at least `cutoff`, and count how often that is right."""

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
               negative_binomial or tweedie
    link       identity, log, logit, probit, cloglog, loglog, cauchit, inverse, inverse_squared, sqrt, or a power
    alpha      the negative binomial's variance is mean + alpha * mean^2; it is estimated unless given
    var_power  the power of the mean in the variance of tweedie
    offset     a column that enters with a coefficient of 1
    exposure   a column whose log enters with a coefficient of 1
    trials     a column of binomial totals, of which the response is a count or a proportion
    event      the label of a binomial response that counts as a success
    start      starting values, by name or in order; none are needed

    Besides what every result has: family, link, deviance, null_deviance, pearson_chi2, scale, separated,
    resid_response, resid_pearson and resid_deviance.

    >>> import glmkit as gk
    >>> fit = gk.glm("food ~ log(income)", gk.datasets.load("engel"), family="gamma", link="log")
    >>> round(fit.deviance, 2)
    4.27

    Its route in `regress`, which lists them all: family= is given.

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

    Besides what `glm` gives, if there is an intercept: llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> gk.logit("I(visits > 0) ~ diseases", gk.datasets.load("visits")).df_model
    1

    Its route in `regress`, which lists them all: event= is given, or the response has two labels.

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

    Besides what `glm` gives, if there is an intercept: llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> gk.probit("I(visits > 0) ~ diseases", gk.datasets.load("visits")).df_model
    1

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

    Besides what `glm` gives, if there is an intercept: llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> gk.cloglog("I(visits > 0) ~ diseases", gk.datasets.load("visits")).df_model
    1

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
    r"""Poisson regression of a count.

    exposure   the time or population at risk
    offset and start are as in `glm`

    Besides what `glm` gives, if there is an intercept: llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> round(gk.poisson("visits ~ diseases", gk.datasets.load("visits")).prsquared, 3)
    0.05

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

    exposure, offset and start are as in `poisson`

    Besides what `poisson` gives: alpha, alpha_se, and the test of alpha = 0 as chibar2 and chibar2_pvalue.

    >>> import glmkit as gk
    >>> round(gk.nbreg("visits ~ diseases", gk.datasets.load("visits")).alpha, 3)
    1.28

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
    Besides what every result has: llnull, llr, llr_pvalue and prsquared (given an intercept), base and separated.

    >>> import glmkit as gk
    >>> gk.mlogit("party ~ age", gk.datasets.load("election"), base="Democrat").base
    'Democrat'

    Its route in `regress`, which lists them all: the response has more labels.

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

    Its route in `regress`, which lists them all: any other response.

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

    The statistics are nobs, df_model, df_resid, llf, aic, bic and wald_chi2; rsquared (about the mean), rsquared_adj,
    ssr, ess, tss, scale and rmse, all on the scale of the fit; and rsquared_original, on the scale of y.

    >>> import glmkit as gk
    >>> fit = gk.nls("y ~ {a} * exp({b} * x)", {"x": [0, 1, 2, 3], "y": [5.1, 2.9, 1.9, 1.1]})
    >>> print(fit.equation(digits=3))
    y = 5.06 * exp(-0.514 * x)

    Its route in `regress`, which lists them all: the formula has {b}, or start= is given.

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

    components  how many to use, or "cv" (default) for the count with the least cross-validated error
    folds       the number of folds under "cv", 10 by default
    seed        of the random split into folds, 0 by default

    `params` are on the data's scale. Statistics: components, explained_variance, loadings, cv_rmse (under "cv"), beta,
    rsquared, rmse, ssr, tss, nobs, df_model and df_resid.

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
    min_size    the least rows in a segment, or their fraction. By default 5% and at most 20 rows, or under "auto"
                10% and at most 30.
    common      terms that have one coefficient for all segments
    start, bounds  as in nls, for each curve that has a parameter of that name

    Statistics: breaks (how many were estimated), breakpoints, segments, rsquared, rsquared_adj, rmse, scale, ssr, ess,
    tss, llf, aic, bic, nobs, df_model and df_resid. Methods: breakpoints_conf_int(), break_test() and ssr_profile().

    >>> import glmkit as gk
    >>> line = {"x": range(1, 9), "y": [1.0, 1.1, 0.9, 1.0, 2.1, 2.9, 4.0, 5.0]}
    >>> gk.piecewise("y ~ x", line, continuous=True).breakpoints.round(2)
    array([3.92])

    Its route in `regress`, which lists them all: breaks=, at=, continuous= or a list of formulas is given.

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

    penalty  a number, or the rule that chooses it: "gcv" (default) or exact leave-one-out, "loo"

    The intercept is not penalised, and `params` are on the data's scale. Statistics: penalty, gcv, loo (if it chose the
    penalty), path, standardised_path, criteria, beta, rsquared, rmse, ssr, tss, nobs, df_model (effective), df_resid.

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
    def resid_response(self) -> pandas.Series:
        r"""The same as `resid`."""
    @property
    def resid_pearson(self) -> pandas.Series:
        r"""The residuals over their standard deviations at dispersion 1. Their squares add up to `pearson_chi2`."""
    @property
    def resid_deviance(self) -> pandas.Series:
        r"""The signed roots of each row's share of the `deviance`."""

class MultinomialResult(SharedResult):
    base: collections.abc.Hashable

class NonlinearResult(SharedResult):
    error: str
    rsquared_original: float

class ComponentsResult(SharedResult):
    components: int
    @property
    def explained_variance(self) -> pandas.Series:
        r"""The share of the standardised regressors' variance in each component that was used."""
    @property
    def loadings(self) -> pandas.DataFrame:
        r"""Each component's weights on the standardised regressors, of unit length and with the largest positive."""
    @property
    def cv_rmse(self) -> pandas.Series:
        r"""The cross-validated root mean squared error with each count of components."""

class PiecewiseResult(SharedResult):
    breaks: int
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
    def break_test(self) -> glmkit.report.outputs.Test:
        r"""The test of no break at all: Chow's at known points, and otherwise the largest F for one break.

        The second has a simulated p-value, the same on every run, that allows for the search. Both follow `vce=`.
        """

class RidgeResult(SharedResult):
    penalty: float
    gcv: float
    loo: float
    @property
    def path(self) -> pandas.DataFrame:
        r"""The coefficients on the data's scale, in a row for each of a range of penalties."""
    @property
    def standardised_path(self) -> pandas.DataFrame:
        r"""The slopes of `path` in standard deviations, as a ridge trace draws them."""
    @property
    def criteria(self) -> pandas.DataFrame:
        r"""At each penalty of `path`: the slopes' effective `df`, `gcv` and, if it chose the penalty, `loo`."""

class AnyResult(SharedResult):
    penalty: float
    gcv: float
    loo: float
    @property
    def path(self) -> pandas.DataFrame:
        r"""The coefficients on the data's scale, in a row for each of a range of penalties."""
    @property
    def standardised_path(self) -> pandas.DataFrame:
        r"""The slopes of `path` in standard deviations, as a ridge trace draws them."""
    @property
    def criteria(self) -> pandas.DataFrame:
        r"""At each penalty of `path`: the slopes' effective `df`, `gcv` and, if it chose the penalty, `loo`."""
    breaks: int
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
    def break_test(self) -> glmkit.report.outputs.Test:
        r"""The test of no break at all: Chow's at known points, and otherwise the largest F for one break.

        The second has a simulated p-value, the same on every run, that allows for the search. Both follow `vce=`.
        """
    components: int
    @property
    def explained_variance(self) -> pandas.Series:
        r"""The share of the standardised regressors' variance in each component that was used."""
    @property
    def loadings(self) -> pandas.DataFrame:
        r"""Each component's weights on the standardised regressors, of unit length and with the largest positive."""
    @property
    def cv_rmse(self) -> pandas.Series:
        r"""The cross-validated root mean squared error with each count of components."""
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
    def resid_response(self) -> pandas.Series:
        r"""The same as `resid`."""
    @property
    def resid_pearson(self) -> pandas.Series:
        r"""The residuals over their standard deviations at dispersion 1. Their squares add up to `pearson_chi2`."""
    @property
    def resid_deviance(self) -> pandas.Series:
        r"""The signed roots of each row's share of the `deviance`."""
