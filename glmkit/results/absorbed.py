"""The values of absorbed effects, and the table that counts them."""

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Positions
from glmkit.core.estimates import Estimates
from glmkit.data.labels import in_order
from glmkit.errors import counted
from glmkit.families.absorbed import WithEffects
from glmkit.report.elements import Beside, Element, Facts, Grid, Notes, Row
from glmkit.report.headers import chi2_test
from glmkit.report.numbers import count, fixed, general
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute


def _has_effects(fit: Fit) -> str | None:
    reason = "{name} needs absorbed effects, as in 'y ~ x | firm + year', and this {model} model has none."
    return None if fit.estimates.absorbed else reason


@attribute(_has_effects)
def fixed_effects(fit: Fit) -> dict[str, pd.Series]:
    """Each absorbed effect by level. `a[t]` gives "a", the effect where t is 0, and "a[t]", the slope.

    The first effect holds the constant. Each later one is 0 at its first level in each connected group.
    """
    estimates, predictor = fit.estimates, fit.estimates.predictor
    assert isinstance(predictor, WithEffects)
    indicators, coefficients = predictor.effects.indicators, predictor.coefficients(estimates.theta)
    effects = {each.role: coefficients[each.span] for each in indicators if each.slope is None}
    for each in indicators:
        if each.centres is not None:
            effects[each.role] -= coefficients[each.span] * each.centres
    levels = {role: estimates.design.groups[role].levels for role in effects}
    orders = {role: _sorted_codes(levels[role], values) for role, values in effects.items()}
    for earlier, later, earlier_groups, later_groups in reversed(predictor.connections):
        groups, firsts = np.unique(later_groups[orders[later]], return_index=True)
        moved = np.zeros(max(earlier_groups.max(), later_groups.max()) + 1)
        moved[groups] = effects[later][orders[later][firsts]]
        effects[later] -= moved[later_groups]
        effects[earlier] += moved[earlier_groups]
    return {
        name: pd.Series(coefficients[each.span], levels[each.role], name=name).iloc[orders[each.role]]
        for (name, *_), each in zip(estimates.absorbed, indicators, strict=True)
    }


def _sorted_codes(levels: pd.Index, values: Array) -> Positions:
    """The codes that have a value, in the order of their labels."""
    try:
        order = levels.argsort()
    except TypeError:
        order = levels.get_indexer(pd.Index(in_order(levels), tupleize_cols=False))
    return np.asarray(order[~np.isnan(values[order])])


def reghdfe_header(estimates: Estimates) -> Beside:
    """The header of least squares with absorbed effects."""
    statistics, df = estimates.statistics, estimates.errors.df
    test = [
        (f"F({statistics.df_model}, {df})", fixed(statistics.fvalue, 2)),
        ("Prob > F", fixed(statistics.f_pvalue, 4)),
    ]
    facts = [
        ("Number of obs", count(statistics.nobs)),
        *(chi2_test("Wald", statistics.wald_chi2, statistics.df_model) if df is None else test),
        ("R-squared", fixed(statistics.rsquared, 4)),
        ("Adj R-squared", fixed(statistics.rsquared_adj, 4)),
        ("Within R-sq.", fixed(statistics.rsquared_within, 4)),
        ("Root MSE", fixed(statistics.rmse, 4) if 0.01 < (statistics.rmse or 0) < 1e5 else general(statistics.rmse)),
    ]
    absorbing = f"Absorbing {counted(len(estimates.absorbed), 'HDFE group')}"
    return Beside(Facts(["HDFE Linear regression", absorbing]), Facts(facts, 16, 11))


def absorbed_table(estimates: Estimates) -> list[Element]:
    """reghdfe's table of the degrees of freedom that the standard errors allow for."""
    if not (absorbed := estimates.absorbed):
        return []
    rows = [
        Row(name, [count(levels), count(redundant), count(levels - redundant), "*" if is_nested else ""])
        for name, levels, redundant, is_nested in absorbed
    ]
    grid = Grid((12, 13, 14, 2), [Row("Absorbed FE", ["Categories", "- Redundant", "= Num. Coefs", ""])], [rows])
    nested = "* = FE nested within cluster; treated as redundant for DoF computation"
    return [grid, Notes([nested])] if any(each.is_nested for each in absorbed) else [grid]
