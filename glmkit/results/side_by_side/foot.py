"""What stands under the coefficients: Yes/No rows, statistics, the user's own rows, and notes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase

from glmkit.core.estimates import CovarianceInfo
from glmkit.errors import GlmkitError, did_you_mean, listing, names_in
from glmkit.report.elements import Row
from glmkit.report.labels import Labeller, joined, typed
from glmkit.report.numbers import count
from glmkit.results.fit import Fit
from glmkit.results.lrtest import have_same_rows
from glmkit.results.side_by_side.columns import Column
from glmkit.results.side_by_side.style import Style
from glmkit.results.terms_shown import Names, Terms, matching

USUAL_STATISTICS = ("nobs", "n_clusters", "rsquared", "rsquared_within", "prsquared", "alpha")
_TITLES = {
    "nobs": "N",
    "n_clusters": "Clusters",
    "rsquared": "R-squared",
    "rsquared_adj": "Adj. R-squared",
    "rsquared_within": "Within R-squared",
    "prsquared": "Pseudo R-squared",
    "rmse": "Root MSE",
    "fvalue": "F",
    "llf": "Log likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
_CRITERIA = ("aic", "bic")
_ERRORS = {"eim": "from the expected information", "hac": "Newey-West"}
_ABSORBED = "|"  # sets the key of an absorbed effect apart from that of any coefficient


def indicator_rows(
    columns: Sequence[Column], terms: Terms, indicate: Names | Mapping[str, Names], labeller: Labeller
) -> tuple[list[Row], set[str]]:
    """A Yes/No row for each entry of `indicate` and each other absorbed effect, and the coefficients they replace."""
    effects = {_ABSORBED + name: name for column in columns for name in column.absorbed}
    aliases = terms.aliases | {key: {name, f"C({name})"} for key, name in effects.items()}
    factors = {name: caption.group.replace("#", ":") for name, caption in terms.captions.items()} | effects
    entries: dict[str, set[str]] = {}
    given = indicate.items() if isinstance(indicate, Mapping) else [(None, n) for n in names_in("indicate", indicate)]
    for label, patterns in given:
        names = set(matching("indicate", patterns, aliases))
        factor, *others = {factors[name] for name in names} or {""}
        if is_factor := bool(factor) and not others:
            # One model may absorb the factor that another has as columns.
            names |= {key for key, name in effects.items() if name == factor}
        usual = _effects_title(factor, labeller) if is_factor else labeller(str(patterns))
        entries.setdefault(usual if label is None else typed(str(label)), set()).update(names)
    indicated = set().union(*entries.values())
    absorbed = {
        _effects_title(name, labeller): {key, *(each for each, factor in factors.items() if factor == name)}
        for key, name in effects.items()
        if key not in indicated
    }
    held = [{*(term for _, term in each.coefficients), *(_ABSORBED + n for n in each.absorbed)} for each in columns]
    random = [{_ABSORBED + name for name in each.groups} for each in columns]

    def answers(names: set[str]) -> list[str]:
        pairs = zip(held, random, strict=True)
        return ["Yes" if names & fixed else "Random" if names & varying else "No" for fixed, varying in pairs]

    rows = [Row(title, answers(names)) for title, names in (absorbed | entries).items()]
    return rows, indicated


def _effects_title(name: str, labeller: Labeller) -> str:
    return joined([labeller(name), " effects"])


def own_rows(rows: object, width: int, style: Style) -> list[Row]:
    """The option `rows=`."""
    if not isinstance(rows, Mapping | None):
        raise GlmkitError(f"rows= takes a dict, as in rows={{'Sample': ['All', 'Men']}}, not {rows!r}.")
    lines = []
    for label, given in (rows or {}).items():
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
        if len(values) != width:
            raise GlmkitError(
                f"rows= needs a list with a value for each of the {width} columns, but {label!r} has {len(values)}. "
                "Write None for an empty cell."
            )
        lines.append(Row(typed(str(label)), [style.statistic(value) for value in values]))
    return lines


def statistic_rows(
    named: Mapping[str, Column], statistics: Names, style: Style, labels: Mapping[str, str], labeller: Labeller
) -> tuple[list[Row], list[str]]:
    """The rows of statistics, and a note if some of their figures cannot be compared."""
    columns = list(named.values())
    known = [name for column in columns for name in column.statistics]
    names = [name for name in USUAL_STATISTICS if name in known] if statistics is None else statistics
    rows, notes = [], []
    criteria = [name for name in names_in("statistics", names) if name in _CRITERIA]
    marks = _comparable_sets(columns) if criteria else []
    for name in names_in("statistics", names):
        if name not in known:
            raise GlmkitError(f"statistics= names {name!r}, which none of the models has.{did_you_mean(name, known)}")
        cells = [_statistic(column, name, style) for column in columns]
        if name in criteria and max(marks) > 1:
            cells = [f"{cell} [{_letters(mark)}]" if mark else cell for cell, mark in zip(cells, marks, strict=True)]
        rows.append(Row(labels.get(name, _TITLES.get(name, name)), cells))
        if name == "nobs" and statistics is None:
            rows += _group_rows(columns, labeller)
    if criteria and max(marks) > 1:
        notes.append(
            f"{listing(_TITLES[name] for name in criteria)} cannot be compared between different letters in brackets: "
            "those models have different responses, rows, weights or kinds of likelihood."
        )
    return rows, notes


def _letters(number: int) -> str:
    """a to z, and then aa to zz. A number would be taken for that of a column."""
    rounds, position = divmod(number - 1, len(ascii_lowercase))
    return ascii_lowercase[position] * (rounds + 1)


def _statistic(column: Column, name: str, style: Style) -> str:
    if name == "n_clusters" and column.errors:
        return " and ".join(count(size) for _, size in column.errors.clusters)
    return style.statistic(column.statistics.get(name))


def _group_rows(columns: Sequence[Column], labeller: Labeller) -> list[Row]:
    sizes = [column.groups for column in columns]
    return [
        Row(joined(["Groups: ", labeller(name)]), [count(own[name]) if name in own else "" for own in sizes])
        for name in dict.fromkeys(name for own in sizes for name in own)
    ]


def _comparable_sets(columns: Sequence[Column]) -> list[int]:
    """A number for each column, shared by those whose likelihoods compare. It is 0 where there is no likelihood."""
    firsts: list[Fit] = []
    marks = []
    for column in columns:
        if (fit := column.fit) is None or math.isnan(fit.estimates.statistics.aic):
            marks.append(0)
            continue
        position = next((i for i, first in enumerate(firsts) if _compare(first, fit)), len(firsts))
        firsts += [fit] if position == len(firsts) else []
        marks.append(position + 1)
    return marks


def _compare(*fits: Fit) -> bool:
    # A density and a probability have different units.
    kinds = {
        (fit.response_title, fit.estimates.spec.response == "continuous", fit.details.conditioned_on(fit.estimates))
        for fit in fits
    }
    return len(kinds) == 1 and have_same_rows(*fits)


def notes_on_models(named: Mapping[str, Column], style: Style, with_counts: bool, labeller: Labeller) -> list[str]:
    """What the figures are, which errors they have, and each model's own notes. One that is not of all says whose."""
    scales = {name: [_scale(column)] if style.eform else [] for name, column in named.items()}
    errors = {name: _errors(column, with_counts, labeller) for name, column in named.items()}
    kinds = [joined([kind, f" in {whose}" if whose else ""]) for kind, whose in _shared(errors).items()]
    notes = {name: column.notes for name, column in named.items()}

    def lines(texts: Mapping[str, Sequence[str]], start: str = "") -> list[str]:
        return [f"Note on {whose}: {text}" if whose else start + text for text, whose in _shared(texts).items()]

    described = [joined(["Standard errors: ", joined(kinds, "; "), "."])] if kinds else []
    return [*lines(scales), *style.key(list(named.values())), *described, *lines(notes, "Note: ")]


def _shared(texts: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Each text once, with the headings of its columns unless it belongs to all."""
    owners: dict[str, list[str]] = {}
    for name, own in texts.items():
        for text in dict.fromkeys(filter(None, own)):
            owners.setdefault(text, []).append(name)
    return {text: "" if len(names) == len(texts) else listing(names, len(names)) for text, names in owners.items()}


def _scale(column: Column) -> str:
    if column.title:
        return ""
    ratio = column.fit.estimates.spec.ratio if column.fit else None
    others = f" Not exponentiated: {listing(column.parameters)}." if column.parameters else ""
    meaning = f" exp(b) = {ratio.title}." if ratio else ""
    return f"Exponentiated coefficients.{meaning}{others}"


def _errors(column: Column, with_counts: bool, labeller: Labeller) -> list[str]:
    if column.errors is None or column.errors.kind == "none":
        return []
    return [joined(["delta method, " if column.title else "", _kind(column.errors, with_counts, labeller)])]


def _kind(errors: CovarianceInfo, with_counts: bool, labeller: Labeller) -> str:
    ways = (joined([labeller(way), f" ({size:,} clusters)" if with_counts else ""]) for way, size in errors.clusters)
    clustered = joined(["clustered by ", joined(ways, " and ")]) if errors.clusters else ""
    if errors.kind == "cluster":
        return clustered
    kind = f"robust ({errors.kind.upper()})" if errors.kind.startswith("hc") else _ERRORS.get(errors.kind, errors.kind)
    detail = errors.remark.strip("()").partition(" based on ")[0].lower()
    return joined(filter(None, [f"{kind} ({detail})" if detail else kind, clustered]), ", ")
