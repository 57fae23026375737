"""Models side by side, as Stata's `esttab` sets them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Coefficient
from glmkit.core.keywords import checks_arguments
from glmkit.errors import GlmkitError, choose, did_you_mean, whole_number
from glmkit.inference.distributions import COLUMNS
from glmkit.report import coefficients, text
from glmkit.report.captions import Caption, level_text
from glmkit.report.elements import Cell, Grid, Notes, Row
from glmkit.report.numbers import count, fixed
from glmkit.report.report import Report
from glmkit.results.fit import Fit

_BELOW = {
    "std_error": "Standard errors in parentheses.",
    "statistic": "t or z statistics in parentheses.",
    "p_value": "p-values in parentheses.",
    "interval": "Confidence intervals in brackets{}.",
}
_USUAL_STATISTICS = ("nobs", "rsquared", "prsquared", "alpha")
_TITLES = {
    "nobs": "N",
    "rsquared": "R-squared",
    "rsquared_adj": "Adj. R-squared",
    "prsquared": "Pseudo R-squared",
    "rmse": "Root MSE",
    "fvalue": "F",
    "llf": "Log likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
_USAGE = "table() takes fitted models or their margins, as in gk.table([fit1, fit2]) or gk.table({'OLS': fit})."
_Pair = tuple[Cell, Cell]


@checks_arguments
def table(
    fits: object,
    *more: object,
    labels: Mapping[str, str] | None = None,
    keep: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    statistics: Sequence[str] | None = None,
    stars: Sequence[float] | bool = True,
    below: str | None = "std_error",
    digits: int | None = None,
    eform: bool = False,
) -> Report:
    """A column for each fit, headed by its number or by its key in a dict. It has the exports of a summary.

    Frames of estimates, such as `fit.margins()`, may take the place of fits. Fits by group are headed by their groups.

    labels      what to call variables, coefficients, responses and statistics
    keep, drop  the variables or coefficients to show or to hide
    statistics  the rows at the foot: any of the fits' statistics, such as ["nobs", "aic"]
    stars       the p-values that earn a star each: 0.05, 0.01 and 0.001 by default, and none if False
    below       under each estimate: "std_error", "statistic", "p_value", "interval" or None
    digits      decimal places; by default, enough for three significant digits
    eform       exponentiated coefficients, such as odds ratios
    """
    named = _named([fits, *more] if more else fits)
    models = list(named.values())
    titles = {**_TITLES, **(labels or {})}
    style = _Style(
        _thresholds(stars),
        None if below is None else choose("below", below, list(_BELOW)),
        None if digits is None else whole_number("digits", digits, least=0),
        eform,
    )
    responses = [titles.get(model.response, model.response) for model in models]
    head = [Row("", texts) for texts in (list(named), responses) if any(texts)]
    body = _coefficient_rows(models, style, titles, keep, drop)
    known = [name for model in models for name in model.statistics]
    usual = [name for name in _USUAL_STATISTICS if name in known]
    foot = [
        Row(titles.get(name, name), [style.statistic(model.statistics.get(name)) for model in models])
        for name in _known("statistics", usual if statistics is None else statistics, known)
    ]
    return Report([_grid(head, [*body, foot] if foot else body), Notes(style.notes(models))])


@dataclass(frozen=True)
class _Model:
    """What a column of the table is made from. `terms` gives the term of each coefficient."""

    names: Sequence[Coefficient]
    columns: Mapping[str, Array]
    response: str = ""
    level: float | None = None
    captions: Mapping[str, Caption] = field(default_factory=dict)
    terms: Mapping[str, str] = field(default_factory=dict)
    statistics: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def of(cls, fit: object) -> "_Model":
        if isinstance(fit, pd.DataFrame) and set(COLUMNS) <= set(fit.columns) and fit.index.is_unique:
            columns = {name: fit[name].to_numpy(float) for name in COLUMNS}
            statistics = {"nobs": fit.attrs["nobs"]} if "nobs" in fit.attrs else {}
            return cls(_coefficients(fit.index), columns, statistics=statistics)
        # A fit made through smf holds ours.
        if not isinstance(fit := getattr(fit, "result", fit), Fit):
            raise GlmkitError(_USAGE)
        estimates, info = fit.estimates, fit.estimates.design.info
        terms = {info.names[column]: term for term, columns in info.terms.items() for column in columns}
        response = estimates.design.response.title
        return cls(
            estimates.coefficients, fit.wald_columns(), response, estimates.level, fit.captions, terms, fit.scalars
        )


@dataclass(frozen=True)
class _Style:
    """How figures are written."""

    thresholds: list[float]
    below: str | None
    digits: int | None
    eform: bool

    def number(self, value: float) -> str:
        if self.digits is not None or not math.isfinite(value) or value == 0:
            return fixed(value, self.digits or 0)
        magnitude = math.floor(math.log10(abs(value)))
        decimals = 2 - magnitude if magnitude < 0 else max(3 - magnitude, 1)
        return fixed(value, decimals) if -6 < magnitude < 8 else f"{value:.2e}"

    def statistic(self, value: object) -> str:
        if isinstance(value, float | np.floating):
            return self.number(float(value))
        return count(int(value)) if isinstance(value, int | np.integer) else "" if value is None else str(value)

    def cells(self, model: _Model) -> dict[Coefficient, _Pair]:
        """Each coefficient's estimate, and what stands below it."""
        columns = coefficients.exponentiated(model.columns) if self.eform else model.columns
        return {
            name: self._pair({column: values[i] for column, values in columns.items()})
            for i, name in enumerate(model.names)
        }

    def _pair(self, figures: Mapping[str, float]) -> _Pair:
        if math.isnan(figures["estimate"]):
            return Cell("(omitted)"), Cell("")
        stars = "*" * sum(figures["p_value"] < threshold for threshold in self.thresholds)
        return Cell(self.number(figures["estimate"]), stars=stars), Cell(self._below(figures))

    def _below(self, figures: Mapping[str, float]) -> str:
        if self.below is None or math.isnan(figures["std_error"]):
            return ""
        if self.below == "interval":
            return f"[{self.number(figures['lower'])}, {self.number(figures['upper'])}]"
        if self.below == "std_error" or self.digits is not None:
            return f"({self.number(figures[self.below])})"
        return f"({fixed(figures[self.below], 3 if self.below == 'p_value' else 2)})"

    def notes(self, models: list[_Model]) -> list[str]:
        levels = " or ".join(dict.fromkeys(f"{100 * model.level:.10g}%" for model in models if model.level))
        key = ", ".join(f"{'*' * (i + 1)} p < {threshold:g}" for i, threshold in enumerate(self.thresholds))
        below = _BELOW.get(self.below or "", "").format(f", at {levels}" if levels else "")
        return list(filter(None, ["Exponentiated coefficients." if self.eform else "", below, key]))


def _named(fits: object) -> dict[str, _Model]:
    fits = getattr(fits, "fits", fits)
    if not isinstance(fits, Mapping):
        listed = fits if isinstance(fits, Iterable) and not isinstance(fits, pd.DataFrame) else [fits]
        fits = {f"({number})": fit for number, fit in enumerate(listed, 1)}
    if not fits:
        raise GlmkitError(_USAGE)
    keys = (key if isinstance(key, tuple) else [key] for key in fits)
    return {", ".join(map(level_text, key)): _Model.of(fit) for key, fit in zip(keys, fits.values(), strict=True)}


def _thresholds(stars: Sequence[float] | bool | None) -> list[float]:
    if isinstance(stars, bool | None):
        return [0.05, 0.01, 0.001] if stars else []
    thresholds = np.ravel(stars).tolist()
    if len(thresholds) > 3 or not all(isinstance(p, float) and 0 < p < 1 for p in thresholds):
        raise GlmkitError(f"stars= takes up to three p-values, as in stars=[0.1, 0.05, 0.01], not {stars!r}.")
    return sorted(thresholds, reverse=True)


def _known(option: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in known:
            raise GlmkitError(f"{option}= names {name!r}, which none of the models has.{did_you_mean(name, known)}")
    return names


def _coefficient_rows(
    models: list[_Model], style: _Style, titles: Mapping[str, str], keep: Sequence[str] | None, drop: Sequence[str]
) -> list[list[Row]]:
    cells, captions = [style.cells(model) for model in models], _captions(models)
    shown = _chosen(models, captions, keep, drop)
    names = list(dict.fromkeys(name for column in cells for name in column if name.term in shown))
    pairs = [[cell for column in cells for cell in column.get(name, (Cell(""), Cell("")))] for name in names]
    sections = coefficients.sections(names, pairs, {name: _relabelled(name, captions[name], titles) for name in shown})
    return [[line for row in section for line in _unpaired(row)] for section in sections]


def _coefficients(index: pd.Index) -> list[Coefficient]:
    """The rows of a frame of estimates. Every level of its index but the last makes a heading."""
    if index.nlevels == 1:
        return [Coefficient(None, str(label)) for label in index]
    return [Coefficient(", ".join(map(level_text, headings)), str(label)) for *headings, label in index]


def _captions(models: list[_Model]) -> dict[str, Caption]:
    """The captions of all the models' coefficients in the order that they first appear, each factor's together."""
    groups: dict[str, dict[str, Caption]] = {}
    for model in models:
        for name in [*model.captions, *(each.term for each in model.names)]:
            caption = model.captions.get(name, Caption(name))
            groups.setdefault(caption.group or name, {})[name] = caption
    return {name: caption for group in groups.values() for name, caption in group.items()}


def _chosen(
    models: list[_Model], captions: Mapping[str, Caption], keep: Sequence[str] | None, drop: Sequence[str]
) -> list[str]:
    """The coefficients to show. Each is known by its own name, by its caption and by the name of its term."""
    aliases = {name: {name, caption.group or caption.label} for name, caption in captions.items()}
    for model in models:
        for name, term in model.terms.items():
            aliases.get(name, set()).add(term)
    known = [alias for names in aliases.values() for alias in names]
    hidden = set(_known("drop", drop, known))
    wanted = aliases if keep is None else [n for k in _known("keep", keep, known) for n in aliases if k in aliases[n]]
    return [name for name in dict.fromkeys(wanted) if not aliases[name] & hidden]


def _relabelled(name: str, caption: Caption, titles: Mapping[str, str]) -> Caption:
    def titled(product: str) -> str:
        return titles.get(product) or "#".join(titles.get(p.removeprefix("c."), p) for p in product.split("#"))

    label = titles.get(name) or (caption.label if caption.group else titled(caption.label))
    return Caption(label, titled(caption.group))


def _unpaired(row: Row) -> list[Row]:
    """A row that holds each estimate and then what stands below it, as two rows. Blank rows go."""
    cells = row.as_cells()
    lower = [Row("", cells[1::2])] if any(cell.text for cell in cells[1::2]) else []
    return [row._replace(cells=cells[::2]), *lower] if row.stub or cells else []


def _grid(head: list[Row], body: list[list[Row]]) -> Grid:
    """Equal columns, whose cells stop three characters short to leave space for stars."""
    longest = max(text.width(cell.text) for rows in [head, *body] for row in rows for cell in row.as_cells())
    heading, *sections = (
        [row._replace(cells=[cell._replace(nudge=-3) for cell in row.as_cells()]) for row in rows]
        for rows in [head, *body]
    )
    return Grid([max(longest, 9) + 5] * len(head[0].cells), heading, sections)
