"""Differences between the means at the levels of a factor: Stata's `pwcompare`, and `pairs` in R's emmeans."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.errors import GlmkitError, choose, counted, did_you_mean, listing, names_in
from glmkit.inference import multiplicity
from glmkit.inference.distributions import critical_value
from glmkit.report.captions import Caption, level_text
from glmkit.results.averages import Averages, within
from glmkit.results.fit import Fit
from glmkit.results.margins import Over, Setting
from glmkit.results.requirements import has_covariance, has_rows, requires

_METHODS = {
    "tukey": "Tukey's method",
    "holm": "Holm's method, with Bonferroni's intervals",
    "bonferroni": "Bonferroni's method",
    "sidak": "Sidak's method",
}


@requires(has_rows, has_covariance)
def contrasts(
    fit: Fit,
    by: str | Sequence[str],
    at: Mapping[str, object] | str | None = None,
    *,
    adjust: str | None = "tukey",
    against: Hashable | None = None,
    over: Over = None,
    level: float | None = None,
) -> pd.DataFrame:
    """The difference between each pair of `means(by=...)`, indexed "b - a", or of each level `against` one.

    `adjust` makes the p-values and intervals hold for all the differences at once: "tukey", "holm", "bonferroni",
    "sidak" or None. Tukey's method is for all pairs, so with `against` Sidak's takes its place. Each outcome, and each
    value of `at` and `over`, is a family of its own.

    >>> import glmkit as gk
    >>> gk.ols("visits ~ health", gk.datasets.load("visits")).contrasts("health", against="good").index.tolist()
    ['excellent - good', 'fair - good', 'poor - good']
    """
    method = choose("adjust", "none" if adjust is None else adjust, [*_METHODS, "none"])
    method = "sidak" if method == "tukey" and against is not None else method
    level, setting = fit.level_or_default(level), Setting(fit, "contrasts()", at, over, names_in("by", by))
    levels = list(itertools.product(*setting.by.values()))
    if len(levels) < 2:
        raise GlmkitError("contrasts() needs a column with two levels or more, as in contrasts('g').")
    first, second = _pairs(levels, against, listing(setting.by))
    means = setting.predictions()
    families: dict[tuple[tuple[str, Hashable], ...], list[int]] = {}
    for row, place in enumerate(means.places):
        families.setdefault(tuple(item for item in place.items() if item[0] not in setting.by), []).append(row)
    names = [f"{_name(levels[j])} - {_name(levels[i])}" for i, j in zip(first, second, strict=True)]
    differences = Averages(
        [{**dict(family), "contrast": name} for family in families for name in names],
        [within(dict(family), Caption(name)) for family in families for name in names],
        np.concatenate([means.figures[rows][second] - means.figures[rows][first] for rows in families.values()]),
    )
    columns, notes = differences.columns(fit.estimates, level), ["p-values and intervals are not adjusted."]
    if method != "none":
        for rows in np.arange(len(differences.places)).reshape(len(families), -1):
            is_tested = ~np.isnan(columns["p_value"][rows])
            compared = len({*first[is_tested], *second[is_tested]})
            _adjust(columns, rows[is_tested], compared, method, level, fit.estimates.errors.df)
        family = counted(len(names), "comparison") + (" in each group" if len(families) > 1 else "")
        notes = [f"adjusted for {family} by {_METHODS[method]}."]
    heading = [f"Comparisons of predictive margins by {listing(setting.by)}", *setting.facts]
    return differences.frame(fit, columns, heading, "Contrast", notes, level)


def _name(levels: tuple[object, ...]) -> str:
    return ":".join(map(level_text, levels))


def _pairs(levels: list[tuple[object, ...]], against: object, title: str) -> tuple[Positions, Positions]:
    """For each difference, the level that is subtracted and the level that it is subtracted from."""
    if against is None:
        if math.comb(len(levels), 2) > limits.LEVELS:
            raise GlmkitError(
                f"The {len(levels):,} levels of {title} make more than {limits.LEVELS:,} pairs, the limit. "
                "Compare each with one level, by against=."
            )
        first, second = np.triu_indices(len(levels), 1)
        return first, second
    names, wanted = list(map(_name, levels)), _name(against if isinstance(against, tuple) else (against,))
    if wanted not in names:
        hint = did_you_mean(wanted, names) or f" They are {listing(names)}."
        raise GlmkitError(f"against={against!r} is not a level of {title}.{hint}")
    base = names.index(wanted)
    return np.full(len(levels) - 1, base), np.delete(np.arange(len(levels)), base)


def _adjust(
    columns: dict[str, Array], rows: Positions, means: int, method: str, level: float, df: float | None
) -> None:
    """Change the p-values and intervals of one family, which compares so many `means`."""
    if len(rows) < 2:
        return
    own_df = columns["df"][rows] if "df" in columns else df
    if method == "tukey":
        critical = np.empty(len(rows))
        for each in set(columns["df"][rows].tolist()) if "df" in columns else [df]:
            alike = np.broadcast_to(own_df == each, len(rows))
            columns["p_value"][rows[alike]] = multiplicity.tukey_tail(columns["statistic"][rows[alike]], means, each)
            critical[alike] = multiplicity.tukey_critical(level, means, each)
    else:
        columns["p_value"][rows] = multiplicity.adjusted_p_values(columns["p_value"][rows], method)
        critical = np.asarray(critical_value(multiplicity.adjusted_level(level, len(rows), method), own_df))
    for end, sign in [("lower", -1), ("upper", 1)]:
        columns[end][rows] = columns["estimate"][rows] + sign * critical * columns["std_error"][rows]
