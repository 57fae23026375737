"""The caterpillar plot."""

import numpy as np

from glmkit.errors import GlmkitError, choose
from glmkit.estimators.mixed.details import MixedDetails
from glmkit.estimators.mixed.effects import combinations
from glmkit.estimators.mixed.terms import by_size
from glmkit.inference.distributions import critical_value
from glmkit.plots.canvas import Axes, coverage, finish, guides, literal, new_axes
from glmkit.report.captions import level_text
from glmkit.results.display import PLOTS
from glmkit.results.result import Result

_MOST_LABELLED, _MOST_DRAWN = 40, 1_000


def plot_caterpillar(fit: Result, ax: Axes | None, *, group: str | None = None, term: str | None = None) -> Axes:
    """One `term`'s predicted effects at the levels of one `group`, in order of size. By default, the first of each.

    The intervals are lme4's, from the variance of each effect given the data and the estimates.
    """
    if not isinstance(details := fit.details, MixedDetails):
        raise GlmkitError(f"A caterpillar plot shows random effects, and this {fit.model} model has none.")
    named = {each.name: each for each in details.groupings}
    grouping = details.groupings[0] if group is None else named[choose("group", group, list(named))]
    term = grouping.columns[0] if term is None else choose("term", term, grouping.columns)
    column = grouping.columns.index(term)
    effects = details.effects_of(grouping)[column]
    # Of very many levels, evenly spaced ranks draw the same picture.
    ranks = np.linspace(0, len(effects) - 1, min(len(effects), _MOST_DRAWN)).round().astype(np.intp)
    codes = np.argsort(effects, kind="stable")[ranks]
    columns = np.repeat(grouping.expansion[column, :, None], len(codes), axis=1)
    weights = combinations(details.elimination, by_size(details.groupings).index(grouping), columns, codes)
    variances = details.variances.values[-1] * details.elimination.conditional_variances(weights)
    margins = critical_value(fit.estimates.level, None) * np.sqrt(variances)
    is_labelled = len(effects) <= _MOST_LABELLED
    ax = ax or new_axes(height=max(len(effects) / 22, 0.6) if is_labelled else 1.0)
    guides(ax.axvline, [0])
    ax.hlines(
        ranks + 1, effects[codes] - margins, effects[codes] + margins, color="C0", alpha=1 if is_labelled else 0.3
    )
    ax.plot(effects[codes], ranks + 1, "oC0", markersize=5 if is_labelled else 2)
    if is_labelled:
        levels = details.groups[grouping.design.role].levels[codes].to_frame().to_numpy(object)
        ax.set_yticks(ranks + 1, [literal(":".join(map(level_text, level))) for level in levels])
    title = f"Random effect of {term}, with {coverage(fit)} interval"
    return finish(ax, title, grouping.name if is_labelled else f"Rank of {grouping.name}")


PLOTS["caterpillar"] = plot_caterpillar
