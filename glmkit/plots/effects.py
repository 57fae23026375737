"""Estimates with their intervals: coefficients, marginal effects and average predictions."""

import textwrap
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from glmkit.errors import GlmkitError, flag
from glmkit.plots.canvas import Axes, coverage, drawable, finish, guides, literal, new_axes
from glmkit.plots.observations import in_range, mean_title
from glmkit.report.captions import Caption, level_text
from glmkit.report.labels import Label, Labeller, joined
from glmkit.results.result import Result
from glmkit.results.terms_shown import Names, Terms

_MOST_ROWS, _MOST_MARKED, _LABEL_WIDTH = 40, 12, 32


def plot_coefficients(
    fit: Result, ax: Axes | None, *, eform: bool = False, keep: Names = None, drop: Names = None
) -> Axes:
    """The coefficients and their intervals or, with `eform`, their ratios on a log axis.

    Constants have a scale of their own, and are shown only if alone or if `keep` names them.
    """
    captions = Terms.of(fit).chosen(keep, drop).captions
    frame = fit.tidy(eform=flag("eform", eform)).dropna(subset="estimate")
    frame = frame[frame.index.get_level_values(-1).isin(list(captions))]
    if frame.empty:
        raise GlmkitError("keep= and drop= leave no estimated coefficient to draw. Name others.")
    places = {name: place for place, name in enumerate(captions)}
    terms = frame.index.get_level_values(-1)
    equations = pd.factorize(frame.index.get_level_values(0))[0] if frame.index.nlevels > 1 else np.zeros(len(frame))
    order = np.lexsort(np.array([[places.get(term, len(places)) for term in terms], equations]))
    slopes = [row for row in order if keep is not None or captions[terms[row]].label != "_cons"]
    return _forest(fit, frame.iloc[slopes or order], ax, fit.estimates.spec.heading(eform), eform)


def plot_margins(
    fit: Result, ax: Axes | None, *, by: str | list[str] | None = None, at: Mapping[str, object] | None = None
) -> Axes:
    """The average marginal effects or, with `by` or `at`, the average predictions of `means`."""
    if by is None and at is None:
        return _forest(fit, fit.margins(), ax, joined(["Average effect on ", mean_title(fit)]))
    means = fit.means(by=by, at=at)
    ends = {end: in_range(fit, means[end].to_numpy(), per_trial=False) for end in ("lower", "upper")}
    title = joined(["Average predicted ", mean_title(fit)])
    return _profiles(means.assign(**ends), ax, title, Labeller(fit.estimates.labels))


def _name(*parts: Hashable) -> str:
    return literal(": ".join(map(level_text, parts)))


def _row_label(key: str | tuple[str, ...], captions: Mapping[str, Caption]) -> str:
    """As the table has it, on two lines if one would squeeze the plot."""
    *equation, term = key if isinstance(key, tuple) else [key]
    caption = captions.get(term, Caption(term))
    text = joined([*map(level_text, equation), *filter(None, [caption.group, caption.label])], ": ")
    return "\n".join(map(literal, [text] if isinstance(text, Label) else textwrap.wrap(text, _LABEL_WIDTH)))


def _forest(fit: Result, frame: pd.DataFrame, ax: Axes | None, title: str, are_ratios: bool = False) -> Axes:
    if frame["lower"].notna().any():
        title = joined([title, f", with {coverage(fit)} interval"])
    if len(frame) > _MOST_ROWS:
        title = joined([title, f" (the {_MOST_ROWS} strongest of {len(frame):,})"])
        strength = (
            frame["statistic"]
            .fillna(frame["estimate"].map(np.log) if are_ratios else frame["estimate"])
            .abs()
            .to_numpy()
        )
        frame = frame.iloc[np.sort(np.argsort(-strength)[:_MOST_ROWS])]
    labeller = Labeller(fit.estimates.labels)
    captions = {term: Caption(labeller(str(term))) for term in frame.index.get_level_values(-1)}
    captions |= Terms.of(fit).labelled(labeller)
    rows = np.arange(len(frame))
    labels = [_row_label(key, captions) for key in frame.index]
    lines = len(rows) * max((label.count("\n") + 1 for label in labels), default=1)
    ax = ax or new_axes(height=max(lines / 22, 0.6))
    guides(ax.axvline, [1 if are_ratios else 0])
    ax.hlines(rows, frame["lower"], frame["upper"], color="C0")
    ax.plot(frame["estimate"], rows, "oC0", markersize=5)
    if are_ratios:
        _ratio_axis(ax)
    ax.set_yticks(rows, labels)
    ax.set_ylim(len(frame) - 0.5, -0.5)
    return finish(ax, title, "")


def _ratio_axis(ax: Axes) -> None:
    """A log axis, on which a ratio and its inverse are as far from 1, marked with plain numbers."""
    from matplotlib import ticker

    ax.set_xscale("log")
    least, most = ax.get_xlim()
    decades = np.log10(most) - np.log10(least)
    if decades < 3:
        ax.xaxis.set_major_locator(
            ticker.MaxNLocator(6, steps=[1, 2, 5, 10]) if decades < 1 else ticker.LogLocator(subs=(1, 2, 5))
        )
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_locator(ticker.NullLocator())


def _profiles(means: pd.DataFrame, ax: Axes | None, title: str, labeller: Labeller) -> Axes:
    """The level of the index that has most values lies along the axis, and the others make a line each."""
    keys = means.index.to_frame(index=False)
    varying = keys.loc[:, keys.nunique() > 1]
    if varying.empty:
        raise GlmkitError("There is one prediction, and nothing to draw it along. Give at= several values, or use by=.")
    along = max(varying, key=lambda key: (varying[key].dtype.kind in "fiM", varying[key].nunique()))
    others = varying.drop(columns=along)
    continuous = varying[along].dtype.kind in "fiM"
    codes, levels = pd.factorize(varying[along])
    across = drawable(varying[along]) if continuous else codes
    lines = pd.Series([_name(*row) for row in others.to_numpy(object)])
    ax = ax or new_axes()
    for number, line in enumerate(lines.unique()):
        rows = np.flatnonzero(lines == line)
        rows = rows[np.argsort(across[rows])]
        x, own = across[rows], means.iloc[rows]
        colour = f"C{number}"
        if continuous:
            style = "o-" if len(rows) <= _MOST_MARKED else "-"
            ax.plot(x, own["estimate"], style, color=colour, markersize=4, label=line)
            ax.fill_between(x, own["lower"], own["upper"], color=colour, alpha=0.15, linewidth=0)
        else:
            x = x + 0.3 * ((number + 0.5) / lines.nunique() - 0.5)
            ax.plot(x, own["estimate"], "o", color=colour, markersize=5, label=line)
            ax.vlines(x, own["lower"], own["upper"], color=colour)
    if not continuous:
        ax.set_xticks(range(len(levels)), [_name(level) for level in levels])
        ax.set_xlim(-0.5, len(levels) - 0.5)
    return finish(ax, labeller(str(along)), title, joined((labeller(str(name)) for name in others), ": "))
