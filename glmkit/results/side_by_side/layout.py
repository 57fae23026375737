"""The table's options, and its rows of coefficients."""

from collections.abc import Mapping, Sequence

from glmkit.core.keywords import checks_arguments
from glmkit.errors import GlmkitError, choose, flag, whole_number
from glmkit.report import coefficients, text
from glmkit.report.captions import Caption
from glmkit.report.elements import Grid, Notes, Row
from glmkit.report.labels import Labeller, given_labels, typed
from glmkit.report.report import Report
from glmkit.results.side_by_side import foot
from glmkit.results.side_by_side.columns import Column, named_columns
from glmkit.results.side_by_side.style import BELOW, BLANK, Style, thresholds
from glmkit.results.terms_shown import Names, Terms


@checks_arguments
def table(
    fits: object,
    *more: object,
    labels: Mapping[str, str] | None = None,
    keep: Names = None,
    drop: Names = (),
    indicate: Names | Mapping[str, Names] = None,
    base: bool = False,
    statistics: Names = None,
    rows: Mapping[str, Sequence[object]] | None = None,
    notes: Names = None,
    stars: Sequence[float] | bool = True,
    below: str | None = "std_error",
    digits: int | None = None,
    eform: bool = False,
) -> Report:
    """A column for each fit, headed by its number or by its key in a dict. It has the exports of a summary.

    Frames of estimates, such as `fit.margins()`, may take the place of fits. Fits by group are headed by their groups.

    labels      what to call variables, coefficients, responses, columns and statistics; $...$ holds mathematics
    keep, drop  the variables, terms or coefficients to show or to hide, with * and ? as wildcards
    indicate    terms to show as a Yes/No row, as absorbed effects are: a list, or a dict of them by the row's label
    base        show the base level of each factor
    statistics  the rows at the foot: any of the fits' statistics, such as ["nobs", "aic"]
    rows        rows of your own: a dict of lists, with a value for each column
    notes       sentences of your own, under the table
    stars       the p-values that earn a star each: 0.05, 0.01 and 0.001 by default, and none if False
    below       under each estimate: "std_error", "statistic", "p_value", "interval" or None
    digits      decimal places; by default, enough for three significant digits
    eform       exponentiated coefficients, such as odds ratios
    """
    named = named_columns([fits, *more] if more else fits, flag("base", base))
    columns, given = list(named.values()), given_labels(labels)
    labeller = Labeller({name: label for column in columns for name, label in column.labels.items()} | given)
    style = Style(
        thresholds(stars),
        None if below is None else choose("below", below, list(BELOW)),
        None if digits is None else whole_number("digits", digits, least=0),
        flag("eform", eform),
    )
    if eform and all(column.title for column in columns):
        raise GlmkitError("eform=True is for coefficients, and these are margins. Leave it out.")
    others = {name: Caption(name) for column in columns for name in column.parameters}
    others = {name: caption for name, caption in others.items() if name not in foot.USUAL_STATISTICS}
    terms = Terms.merged([*(column.terms for column in columns), Terms(others)])
    indicators, indicated = foot.indicator_rows(columns, terms, indicate, labeller)
    captions = {
        name: each for name, each in terms.chosen(keep, drop).labelled(labeller).items() if name not in indicated
    }
    measures, cautions = foot.statistic_rows(named, statistics, style, given, labeller)
    sections = [
        *_coefficient_rows(columns, style, captions),
        _parameter_rows(columns, style, {name: caption for name, caption in captions.items() if name in others}),
        [*indicators, *foot.own_rows(rows, len(columns), style)],
        measures,
    ]
    headings = [
        [given.get(name, name) if name not in terms.captions else name for name in named],
        [labeller(column.response) for column in columns],
        [column.title for column in columns],
    ]
    head = [Row("", texts) for texts in headings if any(texts)] or [Row("", [""] * len(columns))]
    has_counts = statistics is None or "n_clusters" in statistics
    lines = [*foot.notes_on_models(named, style, not has_counts, labeller), *cautions, *_own_notes(notes)]
    return Report([_grid(head, list(filter(None, sections))), Notes(lines)])


def _own_notes(notes: Names) -> list[str]:
    lines = notes if isinstance(notes, list | tuple) else [] if notes is None else [notes]
    if not all(isinstance(line, str) for line in lines):
        raise GlmkitError(f"notes= takes a sentence or a list of them, not {notes!r}.")
    return [typed(str(line)) for line in lines]


def _coefficient_rows(columns: list[Column], style: Style, captions: Mapping[str, Caption]) -> list[list[Row]]:
    cells = [style.cells(column) for column in columns]
    names = list(dict.fromkeys(name for column in cells for name in column if name.term in captions))
    pairs = [[cell for column in cells for cell in column.get(name, BLANK)] for name in names]
    sections = coefficients.sections(names, pairs, captions)
    return [[line for row in section for line in _unpaired(row)] for section in sections]


def _parameter_rows(columns: list[Column], style: Style, captions: Mapping[str, Caption]) -> list[Row]:
    rows = []
    for name, caption in captions.items():
        pairs = (style.parameter(*each.parameters[name]) if name in each.parameters else BLANK for each in columns)
        rows += _unpaired(Row(caption.label, [cell for pair in pairs for cell in pair]))
    return rows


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
