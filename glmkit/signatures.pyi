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
import glmkit.results.averages
import glmkit.results.classification
import glmkit.results.result

__all__ = [
    "clogit",
    "cloglog",
    "glm",
    "hurdle",
    "iv",
    "lasso",
    "logit",
    "mixed",
    "mlogit",
    "nbreg",
    "nls",
    "ologit",
    "ols",
    "oprobit",
    "pcr",
    "piecewise",
    "poisson",
    "probit",
    "qreg",
    "regress",
    "ridge",
    "rlm",
    "tobit",
    "zinb",
    "zip",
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
    df_absorbed: int
    rsquared_within: float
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
    def fixed_effects(self) -> dict[str, pandas.Series]:
        r"""Each absorbed effect by level. `a[t]` gives "a", the effect where t is 0, and "a[t]", the slope.

        The first effect holds the constant. Each later one is 0 at its first level in each connected group.
        """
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
    def conf_int(self, *, level: float | None = None, method: str = "wald", eform: bool = False) -> pandas.DataFrame:
        r"""Intervals, in the columns `lower` and `upper`: "wald", or "profile" to invert the likelihood ratio test.

        A model may have a method of its own, which its help names. `eform` exponentiates the ends.
        """
    def cov_params(self) -> pandas.DataFrame:
        r"""The covariance of the coefficients."""
    def tidy(self, *, level: float | None = None, eform: bool = False) -> pandas.DataFrame:
        r"""A row for each coefficient: its estimate, standard error, test and interval.

        `eform` gives exp(b), such as an odds ratio, with its interval and its delta-method error. The test stays that of b.
        """
    def glance(self) -> pandas.DataFrame:
        r"""One row of the model's statistics."""
    def summary(
        self,
        beta: bool = False,
        eform: bool = False,
        *,
        level: float | None = None,
        keep: str | collections.abc.Sequence[str] | None = None,
        drop: str | collections.abc.Sequence[str] | None = None,
        labels: collections.abc.Mapping[str, str] | None = None,
        base: bool = False,
    ) -> glmkit.report.report.Report:
        r"""Stata's table. `beta` shows standardised coefficients, and `eform` exponentiated ones.

        `keep` and `drop` name terms or coefficients, with * and ? as wildcards. `labels` says what to call variables, and
        `base` shows the base level of each factor.
        """
    def equation(self, digits: int = 7, *, kind: str = "link") -> glmkit.report.equations.Equation:
        r"""The fitted equation, with polynomials in plain powers.

        kind="original" undoes a logged response or a log link, as in y = a * exp(b * x). After least squares that curve is
        the geometric mean, which is below the mean that `predict(kind="original")` gives.
        """
    def explain(self, *, level: float | None = None) -> glmkit.report.explanation.Explanation:
        r"""In plain words: what each coefficient means, whether it is significant, and how well the model fits."""
    def plot(
        self,
        kind: str | None = None,
        ax: matplotlib.axes.Axes | None = None,
        *,
        labels: collections.abc.Mapping[str, str] | None = None,
        **options: object,
    ) -> matplotlib.axes.Axes:
        r"""Draw on matplotlib's axes `ax`, or on new ones, and return them. Without a kind, draw what suits the model.

        "fit"           the data, the curve and its bands, along the column x=, with other columns held at=
                        or, if the regressors are factors, the data and the mean of each group
        "coefficients"  the estimates and their intervals, or ratios with eform=True; it takes keep= and drop=
        "event"         an event study: the coefficients of the factor term=, with its base period at 0
        "residuals"     four panels, or as many as `ax` holds
        "margins"       average marginal effects; with by= or at=, average predictions
        "control"       the range of x that keeps the response between low= and high=
        "quantiles"     the coefficients of qreg across a list of quantiles, or those named by terms=
        "caterpillar"   the random effects of one group= and term=
        "roc", "profile", "trace"   of a binary model, a breakpoint, and the path of ridge or lasso

        `labels` says what to call variables, in a plot of any kind.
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
        approximate: bool = False,
        random: bool = True,
    ) -> pandas.Series | pandas.DataFrame:
        r"""Predictions on the index of `new`, a frame or a dict; without it, for the rows of the fit.

        kind      "mean", "link", "class" for the likeliest outcome, or "original" to undo a logged response
        interval  "confidence" for the mean or "prediction" for a new observation, which gives a frame
        weights   after analytic or importance weights, those of the new observations, unless their columns give them
        approximate  True for the prediction interval that takes the coefficients as known: the estimate ± z times sigma
        random    whether to include the random effects of known levels, if the model has any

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
        y0: float | collections.abc.Sequence[object] | collections.abc.Mapping[object, object] | pandas.Series,
        *,
        replicates: int = 1,
        x: str | None = None,
        at: collections.abc.Mapping[str, object] | None = None,
        interval: str | None = None,
        level: float | None = None,
        approximate: bool = False,
        within: tuple[float, float] | None = None,
        weights: float | str | None = None,
    ) -> glmkit.report.outputs.Inverse | pandas.DataFrame:
        r"""The x behind an observed `y0` or, with interval="confidence", behind a mean such as an ED50.

        The interval holds each x whose band covers y0. A model without normal errors has the confidence band alone.
        `approximate` takes the band to be z times sigma on each side or, for a mean, uses the delta method.
        `x` names the column to solve for, `at` holds the others, and `within` confines the search. After analytic or
        importance weights, the observation's weight follows from x, `at` and y0, or is given in `weights`.

        `y0` may be the mean of some `replicates`. A list, a dict or a Series of unknowns gives a frame, and each of them
        may be a list of its replicates. There, an unknown that has no solution or no finite interval has a `reason`.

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
    def contrasts(
        self,
        by: str | collections.abc.Sequence[str],
        at: collections.abc.Mapping[str, object] | str | None = None,
        *,
        adjust: str | None = "tukey",
        against: collections.abc.Hashable | None = None,
        over: str | pandas.Series | collections.abc.Sequence[str | pandas.Series] | None = None,
        level: float | None = None,
    ) -> pandas.DataFrame:
        r"""The difference between each pair of `means(by=...)`, indexed "b - a", or of each level `against` one.

        `adjust` makes the p-values and intervals hold for all the differences at once: "tukey", "holm", "bonferroni",
        "sidak" or None. Tukey's method is for all pairs, so with `against` Sidak's takes its place. Each outcome, and each
        value of `at` and `over`, is a family of its own.

        >>> import glmkit as gk
        >>> gk.ols("visits ~ health", gk.datasets.load("visits")).contrasts("health", against="good").index.tolist()
        ['excellent - good', 'fair - good', 'poor - good']
        """
    def means(
        self,
        by: str | collections.abc.Sequence[str] | None = None,
        at: collections.abc.Mapping[str, object] | str | None = None,
        *,
        over: str | pandas.Series | collections.abc.Sequence[str | pandas.Series] | None = None,
        level: float | None = None,
    ) -> glmkit.results.averages.Margins:
        r"""The average prediction if every row had each level of `by`, or each value in `at`: predictive margins.

        `over` averages within the rows of each level of a column. The result has `test()` and `cov_params()`.
        """
    def margins(
        self,
        at: collections.abc.Mapping[str, object] | str | None = None,
        *,
        variables: str | collections.abc.Sequence[str] | None = None,
        scale: str = "dydx",
        over: str | pandas.Series | collections.abc.Sequence[str | pandas.Series] | None = None,
        level: float | None = None,
    ) -> glmkit.results.averages.Margins:
        r"""The average marginal effect of each variable, through all the terms that it enters.

        A factor has a row for the change from its base to each other level. `at` sets columns to a value, or to each
        of a list, which adds a level to the index. So does each outcome of a model that has several. at="means" sets
        every column of numbers to its mean, and leaves the factors as they are. `over` averages within the rows of each
        level of a column. In `scale`, "ey" takes the log of the prediction and "ex" that of the variable, so "eyex" is an
        elasticity; "eydx" and "dyex" are the others. The result has `test()` and `cov_params()`.

        >>> import glmkit as gk
        >>> fit = gk.ols("food ~ income + I(income ** 2)", gk.datasets.load("engel"))
        >>> fit.margins(at={"income": [500, 2000]})["estimate"].round(3).tolist()
        [0.644, 0.446]
        """
    def test(
        self,
        equations: str | collections.abc.Sequence[str],
        /,
        *more: str,
        method: str = "wald",
        reps: int | None = None,
        seed: int | None = None,
        weights: str | None = None,
    ) -> glmkit.report.outputs.Test:
        r"""The Wald test of some equations together, or that all of a term's coefficients are 0: Stata's `test`.

        Write "a = b, c = 0", "a = b = 0", "a b" or "C(rank)". A nonlinear equation is tested by the delta method.

        After least squares with few clusters, method="wild" takes the p-value from the wild cluster bootstrap with the
        null imposed, as `boottest` does. It draws `reps=9999` sets of "rademacher" or "webb" `weights` from `seed=0`, or
        tries every set of signs if there are fewer.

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
    def nlcom(
        self, expression: str, *, eform: bool = False, level: float | None = None
    ) -> glmkit.report.outputs.Estimate:
        r"""Any smooth function of the coefficients, such as "GDP / (1 - L(CS))", by the delta method.

        `eform` gives its exponential.
        """
    def anova(self, kind: int = 2, *, test: str = "wald") -> pandas.DataFrame:
        r"""A test of each term: "wald", or "lr" for the likelihood ratio. No kind depends on the factors' contrasts.

        kind=1  after the terms before it, with main effects first
        kind=2  after all the others but those that contain it
        kind=3  after all the others, averaged equally over the levels of the factors that it interacts with

        The columns are `df`, `statistic` and `p_value`, and `sum_sq` for F tests of least squares with classical errors.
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
    constraints: str | list[str] | None = None,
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

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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
    constraints: str | list[str] | None = None,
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

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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
    constraints: str | list[str] | None = None,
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

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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
    constraints: str | list[str] | None = None,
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

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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
    constraints: str | list[str] | None = None,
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

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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
    constraints: str | list[str] | None = None,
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

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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

def clogit(
    formula: str | list[str],
    data: object,
    *,
    group: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    event: collections.abc.Hashable | None = None,
    constraints: str | list[str] | None = None,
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
) -> ConditionalResult:
    r"""Logistic regression given the number of events in each group. It is exact for any number of them.

    group      the column of matched sets, or of the units of a panel
    event      the label that counts as an event, as in `logit`

    Groups whose response does not vary are dropped. Weights apply to whole groups, and vce="robust" clusters on them.
    The groups' effects are not estimated, so `predict` and `margins` are of the log odds within a group.
    Besides what every result has: probabilities, n_groups, n_groups_dropped, llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> gk.clogit("vote ~ age", gk.datasets.load("election"), group="education", event="Dole").n_groups
    7

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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
    constraints: str | list[str] | None = None,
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

    Besides what every result has: rsquared, rsquared_adj, r, fvalue, f_pvalue, ssr, ess, tss, rmse, scale and beta.
    With absorbed effects, as in `y ~ x | firm + year`: rsquared_within, df_absorbed and fixed_effects.
    A categorical response with two labels is taken as 0 and 1, which gives a linear probability model.

    >>> import glmkit as gk
    >>> round(gk.ols("strength ~ stretch", gk.datasets.load("fibre")).rsquared, 4)
    0.952

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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

def iv(
    formula: str | list[str],
    data: object,
    *,
    method: str = "2sls",
    small: bool = True,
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
) -> InstrumentResult:
    r"""Linear regression with instruments: "y ~ exogenous | endogenous ~ instruments", with any effects in between.

    method  "2sls", "liml", or "gmm" in two steps, whose errors and weight matrix are robust by default
    small   True for t and F tests with small-sample factors; False for z and chi2 with none, as in Stata's ivregress

    Besides what every result has: first_stage, weak_instruments(), overid(), endogeneity(),
    conf_int(method="anderson-rubin"), endogenous, instruments, rsquared, rmse and, after LIML, kappa.

    >>> import glmkit as gk
    >>> fit = gk.iv("CS ~ 1 | GDP ~ INV", gk.datasets.load("consumption"))
    >>> fit.endogenous, fit.instruments
    (('GDP',), ('INV',))

    Its route in `regress`, which lists them all: the formula has instruments.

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

def lasso(
    formula: str | list[str],
    data: object,
    *,
    penalty: float | str = "cv",
    l1_ratio: float = 1.0,
    family: str = "gaussian",
    folds: int | None = None,
    seed: int | None = None,
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    event: collections.abc.Hashable | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
) -> LassoResult:
    r"""The lasso and the elastic net, which shrink the slopes of the standardised regressors and set some to exactly 0.

    penalty    glmnet's lambda, or "cv" (default) for the one with the least cross-validated deviance
    l1_ratio   glmnet's alpha: 1 (default) for the lasso, and down to 0 for more and more of ridge's penalty
    family     "gaussian" (default), "binomial" or "poisson"
    folds      the number of folds under "cv", 10 by default
    seed       of the random split into folds, 0 by default
    offset     a column that enters with a coefficient of 1
    exposure   a column whose log enters with a coefficient of 1
    event      the label of a binomial response that counts as a success

    The folds keep each cluster= together. Under time=, each predicts a stretch of time from the rows before it.

    The intercept is not penalised, and `params` are on the data's scale. Statistics: selected, penalty, cv, path,
    standardised_path, criteria, beta, df_model and df_resid. Least squares has rsquared, rmse, ssr and tss. The other
    families have deviance and null_deviance, and their beta standardises the regressors only.

    >>> import glmkit as gk
    >>> gk.lasso("ideology ~ age + income + news + party", gk.datasets.load("election"), penalty=0.3).selected
    ['party[T.Republican]']

    Its route in `regress`, which lists them all: l1_ratio= is given.

    Shared options. A column may be a name, an expression, a Series or an array.

        cluster      a column, or two as a list or as "firm + year"
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
    """

def mixed(
    formula: str | list[str],
    data: object,
    *,
    reml: bool = True,
    family: str = "gaussian",
    link: str | None = None,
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
) -> MixedResult:
    r"""A linear mixed model, with lme4's terms: (1 | g), (1 + x | g), (1 + x || g), (1 | a/b) and crossed ones.

    reml          maximise the restricted likelihood; with False, the likelihood
    family, link  only the normal family with the identity link is fitted

    Tests use Satterthwaite's degrees of freedom. Besides what every result has: scale, random_covariance,
    random_effects, n_groups, fvalue, f_pvalue, variance_components(), icc(), random_test() and plot("caterpillar").
    `fittedvalues` and `predict` include the effects of known levels, unless `predict` is given random=False.

    >>> import glmkit as gk, pandas as pd
    >>> df = pd.DataFrame({"y": [1, 3, 4, 6, 9, 11], "g": list("aabbcc")})
    >>> fit = gk.mixed("y ~ 1 + (1 | g)", df)
    >>> round(fit.scale, 4), fit.tidy()["df"].round(4).tolist()
    (2.0, [2.0])

    Its route in `regress`, which lists them all: the formula has a random term, such as (1 | g).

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
    constraints: str | list[str] | None = None,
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

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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

def nls(
    formula: str | list[str],
    data: object,
    *,
    start: collections.abc.Mapping[str, float | None] | None = None,
    bounds: collections.abc.Mapping[str, tuple[float | None, float | None]] | None = None,
    error: str = "additive",
    vary: collections.abc.Mapping[str, object] | str | list[str] | None = None,
    curve: str | None = None,
    fixed: collections.abc.Mapping[str, float] | None = None,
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
    vary    the column by whose levels a parameter varies, as in {"Vm": "state"}. The others are shared.
            One column's name varies them all.
    curve   a named form for y ~ x: michaelis_menten, log_logistic, sigmoid, logistic, gompertz, weibull, asymptotic,
            biexponential, gaussian, linear_plateau, quadratic_plateau, or a standard form of `gk.curves`
    fixed   the known parameters of a named form, as in {"bottom": 0}

    The statistics are nobs, df_model, df_resid, llf, aic, bic and wald_chi2; rsquared (about the mean), rsquared_adj,
    ssr, ess, tss, scale and rmse, all on the scale of the fit; and rsquared_original, on the scale of y.

    >>> import glmkit as gk
    >>> fit = gk.nls("y ~ {a} * exp({b} * x)", {"x": [0, 1, 2, 3], "y": [5.1, 2.9, 1.9, 1.1]})
    >>> print(fit.equation(digits=3))
    y = 5.06 * exp(-0.514 * x)

    Its route in `regress`, which lists them all: the formula has {b}; start=, curve= or vary=.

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

def ologit(
    formula: str | list[str],
    data: object,
    *,
    constraints: str | list[str] | None = None,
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
) -> OrderedResult:
    r"""Ordered logistic regression of an ordered categorical, or of numbers in order of their values.

    P(y <= j) = F(cut - xb), so `params` has no intercept. `predict` gives a frame of probabilities.
    Besides what every result has: cutpoints, cutpoints_se, parallel_test(), llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> len(gk.ologit("ideology ~ age + party", gk.datasets.load("election")).cutpoints)
    6

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

    Its route in `regress`, which lists them all: the response has more labels, in order.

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

def oprobit(
    formula: str | list[str],
    data: object,
    *,
    constraints: str | list[str] | None = None,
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
) -> OrderedResult:
    r"""Ordered probit regression. It is as `ologit`, with the normal distribution in place of the logistic.

    >>> import glmkit as gk
    >>> gk.oprobit("ideology ~ age", gk.datasets.load("election")).params.index.tolist()
    ['age']

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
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

    The folds keep each cluster= together. Under time=, each predicts a stretch of time from the rows before it.

    `params` are on the data's scale. Statistics: components, explained_variance, loadings, cv_rmse (under "cv"), beta,
    rsquared, rmse, ssr, tss, nobs, df_model and df_resid.

    >>> import glmkit as gk
    >>> fit = gk.pcr("CS ~ GDP + L(GDP) + L(CS)", gk.datasets.load("consumption"), components=1)
    >>> bool(fit.explained_variance[1] > 0.99)
    True

    Shared options. A column may be a name, an expression, a Series or an array.

        cluster      a column, or two as a list or as "firm + year"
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
    family: str | None = None,
    link: str | float | None = None,
    alpha: float | None = None,
    var_power: float | None = None,
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    trials: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    event: collections.abc.Hashable | None = None,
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
    r"""Piecewise regression, with the breakpoints that minimise the sum of squares, or with family= the deviance.

    The formula holds in each segment with coefficients of its own. A list of formulas gives each segment its own
    curve, which may have {b} parameters.

    by          the variable in which the breaks lie: by default, the only numeric regressor. It may be a date.
    breaks      how many there are (1 by default), or "auto" to choose by BIC
    at          known breakpoints, in place of a search
    continuous  True for a line without jumps: only the slope in `by` changes. With a list of formulas, the
                curves meet at each break.
    min_size    the least rows in a segment, or their fraction. By default 5% and at most 20 rows, or under "auto"
                10% and at most 30.
    common      terms that have one coefficient for all segments
    start, bounds  as in nls, for each curve that has a parameter of that name
    family, link, alpha, var_power, offset, exposure, trials, event  as in glm

    Statistics: breaks (how many were estimated), breakpoints, segments, rsquared, rsquared_adj, rmse, scale, ssr, ess,
    tss, llf, aic, bic, nobs, df_model and df_resid. Methods: breakpoints_conf_int(), break_test() and ssr_profile().
    With family=, the statistics of glm and deviance_profile() replace the sums of squares and their profile.

    >>> import glmkit as gk
    >>> line = {"x": range(1, 9), "y": [1.0, 1.1, 0.9, 1.0, 2.1, 2.9, 4.0, 5.0]}
    >>> gk.piecewise("y ~ x", line, continuous=True).breakpoints.round(2)
    array([3.88])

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

def qreg(
    formula: str | list[str],
    data: object,
    *,
    quantile: float | collections.abc.Sequence[float] = 0.5,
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
) -> QuantileResult:
    r"""Quantile regression, by the exact solution of its linear programme.

    quantile   a number between 0 and 1, or a list. With a list, `params` is indexed by (quantile, term), `predict`
               gives a frame, and tests can compare quantiles, as in test("[0.25]x = [0.75]x").

    The default errors are Stata's. vce="robust" lets the density differ by row, as se="nid" does in R's quantreg.
    Besides what every result has: quantile, objective (the least sum of check losses), null_objective and prsquared.

    >>> import glmkit as gk
    >>> round(gk.qreg("food ~ income", gk.datasets.load("engel"), quantile=0.9).objective, 2)
    3391.98

    Its route in `regress`, which lists them all: quantile= is given.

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
    penalty: float | str | None = None,
    folds: int | None = None,
    seed: int | None = None,
    cluster: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weights: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    weight_type: str | None = None,
    subset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    missing: str = "drop",
    time: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    panel: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    freq: str | float | None = None,
) -> RidgeResult:
    r"""Least squares plus `penalty` times the squared slopes of the regressors scaled to unit variance (divisor n).

    penalty  a number, or the rule that chooses it: "gcv", exact leave-one-out ("loo") or k-fold ("cv"). The default
             is "cv" if cluster=, time= or folds= is given, and otherwise "gcv".
    folds    the number of folds under "cv", 10 by default
    seed     of the random split into folds, 0 by default

    The folds keep each cluster= together, and "loo" leaves out one cluster at a time. Under time=, each fold predicts a
    stretch of time from the rows before it.

    The intercept is not penalised, and `params` are on the data's scale. Statistics: penalty, gcv, loo or cv (if it
    chose the penalty), path, standardised_path, criteria, beta, rsquared, rmse, ssr, tss, df_model and df_resid.

    >>> import glmkit as gk
    >>> round(gk.ridge("strength ~ stretch", gk.datasets.load("fibre"), penalty=6).df_model, 4)
    0.8

    Shared options. A column may be a name, an expression, a Series or an array.

        cluster      a column, or two as a list or as "firm + year"
        weights      a column of weights
        weight_type  "analytic", "frequency", "probability" or "importance"
        subset       a query string or a boolean mask; lags are taken before it applies
        missing      "drop" (default) or "raise"
        time         the column that orders lags
        panel        the column within whose values lags are taken
        freq         the length of a period of time=
    """

def rlm(
    formula: str | list[str],
    data: object,
    *,
    loss: str = "huber",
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
) -> RobustResult:
    r"""Linear regression that resists outliers in the response, by M-estimation from the least squares fit.

    loss   "huber" (default), which limits the pull of a large residual, or "bisquare", which ignores a very large one

    Besides what every result has: loss, scale (the median absolute residual over 0.6745), robust_weights, fvalue and
    f_pvalue. The default errors are those of R's `summary.rlm`.

    >>> import glmkit as gk
    >>> fit = gk.rlm("food ~ income", gk.datasets.load("engel"), loss="bisquare")
    >>> float(fit.robust_weights.min())
    0.0

    Its route in `regress`, which lists them all: loss= is given.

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

def tobit(
    formula: str | list[str],
    data: object,
    *,
    lower: float | str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    upper: float | str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    constraints: str | list[str] | None = None,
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
) -> TobitResult:
    r"""Regression of a normal response that is seen only between limits. At or beyond a limit, it is censored there.

    lower, upper   the limits, each a number or a column. At least one is needed.

    `predict` and `margins` are of the observed response, and `predict(kind="link")` is of the latent one.
    Besides what every result has: sigma, sigma_se, n_uncensored, n_left_censored, n_right_censored and, given an
    intercept, llnull, llr, llr_pvalue and prsquared.

    >>> import glmkit as gk
    >>> gk.tobit("news ~ age", gk.datasets.load("election"), lower=0, upper=7).df_model
    1

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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

def zip(
    formula: str | list[str],
    data: object,
    *,
    zero: str = "1",
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    constraints: str | list[str] | None = None,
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
) -> ZeroResult:
    r"""Zero-inflated Poisson regression: each row is an excess zero, or else a Poisson count.

    zero       the terms of the logit for an excess zero, such as "x + z"
    offset     a column that is added to the count's linear predictor
    exposure   a column whose log is added to it

    `params` is indexed by ("count" or "zero", term). `predict` and `margins` are of the overall mean. As in Stata,
    the model's test is of the count equation's slopes.
    Besides what every result has: n_zeros and, given an intercept, llnull, llr and llr_pvalue.

    >>> import glmkit as gk
    >>> gk.zip("visits ~ diseases", gk.datasets.load("visits")).params["zero"].index.tolist()
    ['Intercept']

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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

def zinb(
    formula: str | list[str],
    data: object,
    *,
    zero: str = "1",
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    constraints: str | list[str] | None = None,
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
) -> ZeroResult:
    r"""Zero-inflated negative binomial regression. Its statistics are those of `zip`, with alpha.

    zero       the terms of the logit for an excess zero, such as "x + z"
    offset     a column that is added to the count's linear predictor
    exposure   a column whose log is added to it

    If alpha is best at 0, this is the fit of `zip`. If the chance of an excess zero is, it is that of `nbreg`.

    >>> import glmkit as gk
    >>> gk.zinb("visits ~ diseases", gk.datasets.load("visits"), zero="diseases").alpha > 0
    True

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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

def hurdle(
    formula: str | list[str],
    data: object,
    *,
    zero: str = "1",
    family: str = "poisson",
    offset: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    exposure: str | int | pandas.Series | glmkit.arrays.Array | collections.abc.Sequence[object] | None = None,
    constraints: str | list[str] | None = None,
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
) -> ZeroResult:
    r"""A logit for whether a count is positive, and a count truncated at 0 for those that are.

    zero       the terms of the logit for a positive count
    family     "poisson", or "negative_binomial", which estimates alpha
    offset     a column that is added to the count's linear predictor
    exposure   a column whose log is added to it

    Its statistics are those of `zip`.

    >>> import glmkit as gk
    >>> gk.hurdle("visits ~ diseases", gk.datasets.load("visits"), zero="diseases").df_model
    1

    constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".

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
    constraints: object = ...,
    continuous: object = ...,
    curve: object = ...,
    error: object = ...,
    event: object = ...,
    exposure: object = ...,
    family: object = ...,
    firth: object = ...,
    fixed: object = ...,
    folds: object = ...,
    freq: object = ...,
    group: object = ...,
    l1_ratio: object = ...,
    lags: object = ...,
    level: object = ...,
    link: object = ...,
    loss: object = ...,
    lower: object = ...,
    method: object = ...,
    min_size: object = ...,
    missing: object = ...,
    offset: object = ...,
    panel: object = ...,
    penalty: object = ...,
    quantile: object = ...,
    reml: object = ...,
    reps: object = ...,
    seed: object = ...,
    small: object = ...,
    start: object = ...,
    subset: object = ...,
    time: object = ...,
    trials: object = ...,
    upper: object = ...,
    var_power: object = ...,
    vary: object = ...,
    vce: object = ...,
    weight_type: object = ...,
    weights: object = ...,
    zero: object = ...,
) -> AnyResult:
    r"""Fit the model that suits the call, and return its result, which prints as Stata's table.

    `model=` names the model. Each model's function, such as `glmkit.logit`, documents its own options.
    Without it, the first of these that holds picks the model:

        iv         the formula has instruments
        qreg       quantile= is given
        rlm        loss= is given
        lasso      l1_ratio= is given
        mixed      the formula has a random term, such as (1 | g)
        piecewise  breaks=, at=, continuous= or a list of formulas is given
        glm        family= is given
        nls        the formula has {b}; start=, curve= or vary=
        logit      event= is given, or the response has two labels
        ologit     the response has more labels, in order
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

class ConditionalResult(SharedResult):
    n_groups: int
    n_groups_dropped: int
    event: collections.abc.Hashable
    @property
    def probabilities(self) -> pandas.Series:
        r"""Each row's probability of the event, given the number of events in its group."""

class InstrumentResult(SharedResult):
    method: str
    endogenous: tuple[str, ...]
    instruments: tuple[str, ...]
    kappa: float
    @property
    def first_stage(self) -> dict[str, glmkit.results.result.Result]:
        r"""The regression of each endogenous column on all the instruments, under the fit's weights and errors."""
    def weak_instruments(self) -> pandas.DataFrame:
        r"""For each endogenous column, the F `statistic` of the excluded instruments under the fit's kind of errors.

        The other columns are `df`, `df_resid`, `p_value` and `partial_rsquared`.
        """
    def overid(self) -> glmkit.report.outputs.Test:
        r"""The test that the instruments agree: Sargan's under classical errors, and otherwise Hansen's J."""
    def endogeneity(self) -> glmkit.report.outputs.Test:
        r"""The Wu-Hausman F test that the endogenous columns are exogenous, under the fit's kind of errors."""

class LassoResult(SharedResult):
    penalty: float
    l1_ratio: float
    family: str
    cv: float
    @property
    def path(self) -> pandas.DataFrame:
        r"""The coefficients on the data's scale, in a row for each of a range of penalties."""
    @property
    def standardised_path(self) -> pandas.DataFrame:
        r"""The slopes of `path` in standard deviations, as the trace draws them."""
    @property
    def criteria(self) -> pandas.DataFrame:
        r"""At each penalty of `path`: the slopes' effective `df`, and the estimates of the prediction error."""
    @property
    def selected(self) -> list[str]:
        r"""The columns whose coefficients are not 0, besides the intercept."""

class MixedResult(SharedResult):
    reml: bool
    @property
    def random_effects(self) -> dict[str, pandas.DataFrame]:
        r"""For each grouping, a frame of the predicted effects by level."""
    @property
    def random_covariance(self) -> dict[str, pandas.DataFrame]:
        r"""For each grouping, a frame of the covariance of its effects."""
    @property
    def n_groups(self) -> dict[str, int]:
        r"""The number of levels of each grouping."""
    def variance_components(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""The variances and covariances by grouping, with their standard errors and intervals."""
    def icc(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""The intraclass correlation: that of two residuals in one level of each grouping, as Stata's `estat icc`.

        Two rows in one class also share their school. With random slopes, it holds where their columns are 0.
        """
    def random_test(self) -> glmkit.report.outputs.Test:
        r"""The likelihood ratio test against linear regression. With more than one variance it is conservative."""

class MultinomialResult(SharedResult):
    base: collections.abc.Hashable

class NonlinearResult(SharedResult):
    error: str
    rsquared_original: float
    def effective_dose(
        self,
        shares: float | collections.abc.Sequence[float],
        *,
        x: str | None = None,
        at: collections.abc.Mapping[str, object] | None = None,
        interval: str = "delta",
        level: float | None = None,
    ) -> pandas.DataFrame:
        r"""The x at each share of the way from the curve's value at 0 to its limit, in each group of `vary=`.

        The interval is the "delta" method's, or that of the "log" of the dose, which stays above 0.
        `x` names the column of doses if there are several, and `at` holds the others.

        >>> import glmkit as gk
        >>> assay = {"conc": [1, 2, 4, 8, 16, 32], "rate": [2.1, 3.2, 5.1, 6.6, 8.1, 8.8]}
        >>> fit = gk.nls("rate ~ conc", assay, curve="michaelis_menten")
        >>> (fit.effective_dose([0.5, 0.9])["estimate"] / fit.params["Km"]).round(6).tolist()
        [1.0, 9.0]
        """

class OrderedResult(SharedResult):
    @property
    def cutpoints(self) -> pandas.Series:
        r"""The cutpoints in P(y <= j) = F(cut - xb), each labelled by the two outcomes that it divides."""
    @property
    def cutpoints_se(self) -> pandas.Series:
        r"""The standard errors of the `cutpoints`."""
    def parallel_test(self) -> glmkit.report.outputs.Test:
        r"""Brant's test that a binary model at each cutpoint has the same slopes. It is robust if the errors are."""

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
        With `family=`, the first is Wald's test and the second a score test.
        """

class QuantileResult(SharedResult):
    quantile: float
    objective: float
    null_objective: float

class RidgeResult(SharedResult):
    penalty: float
    gcv: float
    loo: float
    cv: float
    @property
    def path(self) -> pandas.DataFrame:
        r"""The coefficients on the data's scale, in a row for each of a range of penalties."""
    @property
    def standardised_path(self) -> pandas.DataFrame:
        r"""The slopes of `path` in standard deviations, as the trace draws them."""
    @property
    def criteria(self) -> pandas.DataFrame:
        r"""At each penalty of `path`: the slopes' effective `df`, and the estimates of the prediction error."""

class RobustResult(SharedResult):
    loss: str
    @property
    def robust_weights(self) -> pandas.Series:
        r"""How much each row counts, from 1 down to 0 for a gross outlier. Any `weights` multiply these."""

class TobitResult(SharedResult):
    n_uncensored: int
    n_left_censored: int
    n_right_censored: int

class ZeroResult(SharedResult):
    n_zeros: int
    alpha: float

class AnyResult(SharedResult):
    n_zeros: int
    alpha: float
    n_uncensored: int
    n_left_censored: int
    n_right_censored: int
    loss: str
    @property
    def robust_weights(self) -> pandas.Series:
        r"""How much each row counts, from 1 down to 0 for a gross outlier. Any `weights` multiply these."""
    penalty: float
    gcv: float
    loo: float
    cv: float
    @property
    def path(self) -> pandas.DataFrame:
        r"""The coefficients on the data's scale, in a row for each of a range of penalties."""
    @property
    def standardised_path(self) -> pandas.DataFrame:
        r"""The slopes of `path` in standard deviations, as the trace draws them."""
    @property
    def criteria(self) -> pandas.DataFrame:
        r"""At each penalty of `path`: the slopes' effective `df`, and the estimates of the prediction error."""
    quantile: float
    objective: float
    null_objective: float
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
        With `family=`, the first is Wald's test and the second a score test.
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
    @property
    def cutpoints(self) -> pandas.Series:
        r"""The cutpoints in P(y <= j) = F(cut - xb), each labelled by the two outcomes that it divides."""
    @property
    def cutpoints_se(self) -> pandas.Series:
        r"""The standard errors of the `cutpoints`."""
    def parallel_test(self) -> glmkit.report.outputs.Test:
        r"""Brant's test that a binary model at each cutpoint has the same slopes. It is robust if the errors are."""
    error: str
    rsquared_original: float
    def effective_dose(
        self,
        shares: float | collections.abc.Sequence[float],
        *,
        x: str | None = None,
        at: collections.abc.Mapping[str, object] | None = None,
        interval: str = "delta",
        level: float | None = None,
    ) -> pandas.DataFrame:
        r"""The x at each share of the way from the curve's value at 0 to its limit, in each group of `vary=`.

        The interval is the "delta" method's, or that of the "log" of the dose, which stays above 0.
        `x` names the column of doses if there are several, and `at` holds the others.

        >>> import glmkit as gk
        >>> assay = {"conc": [1, 2, 4, 8, 16, 32], "rate": [2.1, 3.2, 5.1, 6.6, 8.1, 8.8]}
        >>> fit = gk.nls("rate ~ conc", assay, curve="michaelis_menten")
        >>> (fit.effective_dose([0.5, 0.9])["estimate"] / fit.params["Km"]).round(6).tolist()
        [1.0, 9.0]
        """
    base: collections.abc.Hashable
    reml: bool
    @property
    def random_effects(self) -> dict[str, pandas.DataFrame]:
        r"""For each grouping, a frame of the predicted effects by level."""
    @property
    def random_covariance(self) -> dict[str, pandas.DataFrame]:
        r"""For each grouping, a frame of the covariance of its effects."""
    n_groups: int
    def variance_components(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""The variances and covariances by grouping, with their standard errors and intervals."""
    def icc(self, *, level: float | None = None) -> pandas.DataFrame:
        r"""The intraclass correlation: that of two residuals in one level of each grouping, as Stata's `estat icc`.

        Two rows in one class also share their school. With random slopes, it holds where their columns are 0.
        """
    def random_test(self) -> glmkit.report.outputs.Test:
        r"""The likelihood ratio test against linear regression. With more than one variance it is conservative."""
    l1_ratio: float
    family: str
    @property
    def selected(self) -> list[str]:
        r"""The columns whose coefficients are not 0, besides the intercept."""
    method: str
    endogenous: tuple[str, ...]
    instruments: tuple[str, ...]
    kappa: float
    @property
    def first_stage(self) -> dict[str, glmkit.results.result.Result]:
        r"""The regression of each endogenous column on all the instruments, under the fit's weights and errors."""
    def weak_instruments(self) -> pandas.DataFrame:
        r"""For each endogenous column, the F `statistic` of the excluded instruments under the fit's kind of errors.

        The other columns are `df`, `df_resid`, `p_value` and `partial_rsquared`.
        """
    def overid(self) -> glmkit.report.outputs.Test:
        r"""The test that the instruments agree: Sargan's under classical errors, and otherwise Hansen's J."""
    def endogeneity(self) -> glmkit.report.outputs.Test:
        r"""The Wu-Hausman F test that the endogenous columns are exogenous, under the fit's kind of errors."""
    n_groups_dropped: int
    event: collections.abc.Hashable
    @property
    def probabilities(self) -> pandas.Series:
        r"""Each row's probability of the event, given the number of events in its group."""
    link: str
    var_power: float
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
