"""What a mixed model has beside its coefficients."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.data.tables import Variable
from glmkit.design.blocks import Block
from glmkit.design.builder import NamedDesign
from glmkit.design.groups import Grouping
from glmkit.errors import GlmkitError
from glmkit.estimators.mixed import table
from glmkit.estimators.mixed.components import Component, Variances, components_of
from glmkit.estimators.mixed.effects import WithEffects, prediction_error
from glmkit.estimators.mixed.refitting import Likelihood
from glmkit.estimators.mixed.terms import Varying, by_size, correlated_sets
from glmkit.inference import prediction
from glmkit.inference.distributions import chi2_tail, critical_value
from glmkit.report.coefficients import interval_heading
from glmkit.report.elements import Element, Facts, Grid, Notes, Row
from glmkit.report.numbers import general
from glmkit.report.outputs import Frame, Test
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute, requires
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Optimum
from glmkit.solvers.mixed.criterion import Criterion
from glmkit.solvers.mixed.elimination import Elimination, Orthogonalised
from glmkit.solvers.mixed.products import CrossProducts, RandomDesign


def _has_model_based_errors(fit: Fit) -> str | None:
    reason = "{name} assumes that the likelihood is right, and robust errors do not. Fit with the default vce."
    return None if fit.estimates.errors.model_based else reason


def _has_random_intercept(fit: Fit) -> str | None:
    assert isinstance(fit.details, MixedDetails)
    if any("Intercept" in each.columns for each in fit.details.groupings):
        return None
    return "{name} needs a random intercept, and this model has only slopes. Add one, as in (1 + x | g)."


@dataclass(frozen=True, eq=False)
class MixedDetails(Details):
    """The random part. The `Estimates` hold the fixed part alone, so tests, margins and plots are of the population.

    `regressors`, `designs` and `groups` complete their design. The `products` and each grouping's factor, in the
    solver's order, give the errors of the predicted effects. `f_df` is the denominator's df in the test of the slopes.
    """

    reml: bool
    groupings: tuple[Varying, ...] = field(repr=False)
    variances: Variances = field(repr=False)
    predictor: WithEffects = field(repr=False)
    regressors: Mapping[str, Variable] = field(repr=False)
    designs: Mapping[str, NamedDesign] = field(repr=False)
    groups: Mapping[str, Grouping] = field(repr=False)
    products: CrossProducts = field(repr=False)
    factors: tuple[Array, ...] = field(repr=False)
    log_weights: float = field(repr=False)
    linear_llf: float = field(repr=False)
    f_df: float | None = field(repr=False)

    @cached_property
    def components(self) -> list[Component]:
        return components_of(self.groupings)

    @cached_property
    def elimination(self) -> Elimination:
        return Elimination(Orthogonalised(self.products), self.factors)

    def effects_of(self, grouping: Varying) -> Array:
        """The predicted effects by code, as (columns, levels)."""
        return grouping.expansion @ self.predictor.effects[by_size(self.groupings).index(grouping)]

    def other_parameters(self, estimates: Estimates) -> dict[str, tuple[float, float]]:
        columns = self.variances.columns(self.components, estimates.level)
        names = (f"{each.grouping}: {each.name}" if each.grouping else each.name for each in self.components)
        pairs = zip(columns["estimate"].tolist(), columns["std_error"].tolist(), strict=True)
        return {name.replace("Intercept", "_cons"): pair for name, pair in zip(names, pairs, strict=True)}

    def group_counts(self) -> dict[str, int]:
        return {each.name: each.design.levels for each in self.groupings}

    def conditioned_on(self, estimates: Estimates) -> Hashable:
        """The restricted likelihood is that of the residuals from the fixed part."""
        return frozenset(estimates.coefficients) if self.reml else None

    @attribute()
    def random_effects(self, fit: Fit) -> dict[str, pd.DataFrame]:
        """For each grouping, a frame of the predicted effects by level."""
        frames = {}
        for each in self.groupings:
            frame = pd.DataFrame(self.effects_of(each).T, self.groups[each.design.role].levels, list(each.columns))
            frames[each.name] = _sorted(frame)
        return frames

    @attribute()
    def random_covariance(self, fit: Fit) -> dict[str, pd.DataFrame]:
        """For each grouping, a frame of the covariance of its effects."""
        values = dict(zip(self.components, self.variances.values.tolist(), strict=True))
        values |= {Component(grouping, second, first): value for (grouping, first, second), value in values.items()}
        frames = {}
        for each in self.groupings:
            matrix = [[values.get(Component(each.name, a, b), 0.0) for b in each.columns] for a in each.columns]
            frames[each.name] = pd.DataFrame(matrix, list(each.columns), list(each.columns))
        return frames

    @attribute()
    def n_groups(self, fit: Fit) -> dict[str, int]:
        """The number of levels of each grouping."""
        return self.group_counts()

    @requires()
    def variance_components(self, fit: Fit, *, level: float | None = None) -> pd.DataFrame:
        """The variances and covariances by grouping, with their standard errors and intervals."""
        level = fit.level_or_default(level)
        columns = self.variances.columns(self.components, level)
        labels = [(each.grouping or "Residual", each.name) for each in self.components]
        frame = Frame(columns, pd.MultiIndex.from_tuples(labels, names=["group", "term"]), copy=True)
        return frame.showing(table.components_grid(self.groupings, self.components, columns, level))

    @requires(_has_random_intercept)
    def icc(self, fit: Fit, *, level: float | None = None) -> pd.DataFrame:
        """The intraclass correlation: that of two residuals in one level of each grouping, as Stata's `estat icc`.

        Two rows in one class also share their school. With random slopes, it holds where their columns are 0.
        """
        level, values = fit.level_or_default(level), self.variances.values
        counted = np.array([each.first == each.second == "Intercept" or not each.grouping for each in self.components])
        chosen = [each for each in self.groupings if "Intercept" in each.columns]
        shared = [[part.grouping in (each.name, *each.within) for part in self.components] for each in chosen] & counted
        shares = shared @ values / (counted @ values)
        gradients = (shared - shares[:, None] * counted) / (counted @ values)
        variances = ((gradients @ self.variances.covariance) * gradients).sum(axis=1)
        std_errors = np.sqrt(np.where(shares > 0, variances, np.nan))
        margins = np.outer([-1, 1], critical_value(level, None) * std_errors / (shares * (1 - shares)))
        lower, upper = special.expit(special.logit(shares) + margins)
        columns = {"estimate": shares, "std_error": std_errors, "lower": lower, "upper": upper}
        frame = Frame(columns, pd.Index([each.name for each in chosen], name="group"))
        rows = [Row(name, list(map(general, row))) for name, row in zip(frame.index, frame.to_numpy(), strict=True)]
        grid = Grid((11, 11, 14, 12), [Row("Level", ["ICC", "Std. err.", interval_heading(level)])], [rows])
        has_slopes = any(each.columns != ("Intercept",) for each in self.groupings)
        notes = ["Note: it holds where the columns of the random slopes are 0."] if has_slopes else []
        return frame.showing(Facts(["Intraclass correlation"]), grid, Notes(notes))

    @requires(_has_model_based_errors)
    def random_test(self, fit: Fit) -> Test:
        """The likelihood ratio test against linear regression. With more than one variance it is conservative."""
        statistic, df = max(2 * (fit.estimates.statistics.llf - self.linear_llf), 0.0), len(self.components) - 1
        if not self.variances.values[:-1].any():
            return _shown(Test([], 0.0, df, None, 1.0))
        return _shown(Test([], statistic, df, None, chi2_tail(statistic, df) / (2 if df == 1 else 1)))

    def header(self, estimates: Estimates) -> list[Element]:
        return table.header(estimates, self.groupings, self.reml, self.f_df)

    def further_tables(self, estimates: Estimates, level: float) -> list[Element]:
        fit = Fit(estimates, self)
        columns = self.variances.columns(self.components, level)
        test = self.random_test(fit).elements if estimates.errors.model_based else []
        return [table.components_grid(self.groupings, self.components, columns, level), *test]

    def predicting(self, estimates: Estimates, random: bool, with_noise: bool) -> Estimates:
        if not random and not with_noise:
            return estimates
        groups = self.groups if random else {}
        return replace(
            estimates,
            design=replace(estimates.design, regressors=self.regressors, designs=self.designs, groups=groups),
            predictor=self.predictor if random else estimates.predictor,
            spec=replace(estimates.spec, normal_errors=with_noise),
        )

    def interval(self, estimates: Estimates, kind: str, noise: float, level: float, block: Block) -> Array:
        """It allows for the error in the predicted effects, and has the degrees of freedom of the row's fixed part."""
        if not estimates.design.designs:
            return super().interval(estimates, kind, noise, level, block)
        designs, unknown = self.predictor.designs, np.full(block.size, -1)
        codes = [block.auxiliary[each.role] if estimates.design.groups else unknown for each in designs]
        gradients, relative = prediction_error(self.elimination, designs, codes, block)
        variances = estimates.delta_errors(gradients.T) ** 2 + self.variances.values[-1] * relative
        mean, std_error = (
            prediction.point(estimates, kind, block),
            np.sqrt(variances + prediction.row_noise(noise, block)),
        )
        margin = critical_value(level, estimates.degrees_of_freedom(block.quadratic)) * std_error
        return np.array([mean, std_error, mean - margin, mean + margin])

    def comparable(self, estimates: Estimates, other: Estimates, details: Details) -> tuple[Estimates, list[str]]:
        """Restricted likelihoods compare only if their fixed parts are the same. Otherwise this fit is made by ML."""
        ours, theirs = self._estimated(), details._estimated() if isinstance(details, MixedDetails) else set()
        if theirs and not (ours <= theirs if estimates.parameter_count <= other.parameter_count else theirs <= ours):
            raise GlmkitError(
                f"Neither of {estimates.formula!r} and {other.formula!r} is the other with fewer coefficients and "
                "variances, so they are not nested. Compare their aic or bic, with reml=False."
            )
        statistics, notes = estimates.statistics, []
        is_alike = isinstance(details, MixedDetails) and details.reml and _columns(estimates) == _columns(other)
        if self.reml and not is_alike:
            statistics = statistics._replace(llf=-self._likelihood(estimates).best.deviance / 2)
            notes.append("Refitted by ML, since REML compares only REML fits that have the same fixed part.")
        # A covariance of 0 is inside its range. A variance names one effect, and a covariance two.
        if any(len(effects) == 1 for _, effects in ours - theirs):
            notes.append("A variance of 0 is on the boundary, so the test is conservative.")
        # Least squares does not count its residual variance.
        return replace(estimates, statistics=statistics, parameter_count=estimates.parameter_count - 1), notes

    def profile_intervals(self, estimates: Estimates, optimum: Optimum, level: float) -> Array:
        """As in lme4, they are those of the likelihood, even after REML."""
        return self._likelihood(estimates).intervals(estimates, level)

    def own_deviance_lost(self, estimates: Estimates) -> Callable[[Array], float]:
        return self._likelihood(estimates).deviance_lost

    def _likelihood(self, estimates: Estimates) -> Likelihood:
        sets, gram = correlated_sets(self.groupings), self.elimination.gram
        criterion = Criterion(self.elimination.data, sets, estimates.statistics.nobs, False, self.log_weights)
        return Likelihood(criterion, estimates.theta - np.linalg.solve(gram[:-1, :-1], gram[:-1, -1]))

    def _estimated(self) -> set[tuple[frozenset[str], frozenset[str]]]:
        """The components, whatever the order in which they were written."""
        return {(frozenset(each.grouping.split(":")), frozenset(each[1:])) for each in self.components[:-1]}


def _columns(estimates: Estimates) -> set[str]:
    return {term for term, value in estimates.by_term.items() if not np.isnan(value)}


def _shown(test: Test) -> Test:
    return replace(test, elements=table.against_linear(test))


def _sorted(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows in the order of their labels, unless those mix numbers and text."""
    try:
        return frame.sort_index()
    except TypeError:
        return frame


save_as(
    "mixed details",
    MixedDetails,
    "reml groupings variances predictor regressors designs groups products factors log_weights linear_llf f_df",
)
save_as("varying columns", Varying, "name design columns expansion loadings counts within")
save_as("random design", RandomDesign, "role designs width levels")
save_as("variance components", Variances, "values slopes theta_slopes")
save_as("predictor with random effects", WithEffects, "designs effects")
save_as("cross products by group", CrossProducts, "gram own across between places")
