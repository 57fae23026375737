"""An event study: the coefficient of each period, against a base period that is drawn at 0."""

import ast
import re

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.design.info import Factor, Subterm
from glmkit.errors import GlmkitError, did_you_mean, listing
from glmkit.formula.contrasts import Treatment
from glmkit.inference.distributions import wald_columns
from glmkit.plots.canvas import GREY, Axes, coverage, drawable, finish, guides, literal, new_axes
from glmkit.report.captions import level_text
from glmkit.report.labels import Labeller
from glmkit.results.result import Result

_MOST_TICKS = 16


def plot_event(fit: Result, ax: Axes | None, *, term: str | None = None) -> Axes:
    """Each period's coefficient and interval. `term` is a factor of periods, or its product with one other column."""
    subterm, factor = _periods(fit, term)
    variable = fit.estimates.design.regressors[factor.name]
    levels = list(variable.levels or ())
    gradients, base = _contrasts(fit, subterm, factor, levels)
    frame = _estimates(fit, gradients)
    frame.loc[base, ["estimate", "lower", "upper"]] = 0.0
    is_known = frame["estimate"].notna().to_numpy()
    periods = pd.Index(levels, tupleize_cols=False)
    is_scale = periods.dtype.kind in "iufmM" or isinstance(periods, pd.PeriodIndex)
    across = drawable(periods) if is_scale else np.arange(len(levels))
    others = np.flatnonzero(is_known & (np.arange(len(levels)) != base))
    shown = np.flatnonzero(is_known)
    shown = shown[np.argsort(across[shown])]
    ax = ax or new_axes()
    guides(ax.axhline, [0])
    ax.plot(across[shown], frame["estimate"].to_numpy()[shown], color="C0", linewidth=1, alpha=0.5)
    ax.vlines(across[others], frame["lower"].to_numpy()[others], frame["upper"].to_numpy()[others], color="C0")
    ax.plot(across[others], frame["estimate"].to_numpy()[others], "oC0", markersize=5)
    label = literal(f"Base: {level_text(levels[base])}")
    ax.plot(across[[base]], [0.0], "o", color=GREY, markerfacecolor="white", markersize=6, label=label)
    if omitted := [level_text(level) for level, known in zip(levels, is_known, strict=True) if not known]:
        ax.plot([], [], " ", label=literal(f"Omitted: {listing(omitted, most=4)}"))
    if not is_scale:
        ticks = shown[:: -(-len(shown) // _MOST_TICKS)]
        ax.set_xticks(ticks, [literal(level_text(levels[i])) for i in ticks], rotation=30, ha="right")
    elif across.dtype.kind == "f" and (across == np.rint(across)).all():
        ax.locator_params("x", integer=True)
    interval = f", with {coverage(fit)} interval" if fit.estimates.has_covariance else ""
    finish(ax, Labeller(fit.estimates.labels)(variable.title), f"Coefficient{interval}")
    # matplotlib would put the legend over the intervals, which it does not see.
    early, late = np.array_split(frame["estimate"].to_numpy()[shown], 2)
    ax.legend(loc="upper left" if early.sum() <= late.sum() else "upper right", fontsize="small", framealpha=0.8)
    return ax


def _periods(fit: Result, term: object) -> tuple[Subterm, Factor]:
    """The columns that the term names, and their factor of periods."""
    estimates = fit.estimates
    if estimates.equations:
        raise GlmkitError(f"kind='event' is for one equation, and this {fit.model} model has several.")
    suited = {}
    for subterm in estimates.design.info.subterms:
        factors = [each for each in subterm.factors if each.indicated is not None and each.width == subterm.width]
        if factors and all(estimates.design.info.names[j] in estimates.by_term for j in subterm.grid().ravel()):
            suited[subterm.term] = subterm, max(factors, key=lambda factor: factor.levels)
    if not suited:
        raise GlmkitError("kind='event' needs a factor of periods in the formula, such as C(rel, Treatment(-1)).")
    if term is None:
        chosen = list(suited)
    else:
        titles = {name: estimates.design.regressors[factor.name].title for name, (_, factor) in suited.items()}
        chosen = [name for name in suited if _bare(name) == _bare(str(term))]
        chosen = chosen or [name for name, title in titles.items() if str(term) in (title, f"C({title})")]
    if len(chosen) != 1:
        choices = listing((f"term={name!r}" for name in suited), last="or")
        hint = "" if term is None else did_you_mean(term, suited)
        raise GlmkitError(f"kind='event' needs the term that holds the periods.{hint} Pass {choices}.")
    return suited[chosen[0]]


def _bare(term: str) -> set[str]:
    """What two spellings of a term share."""
    return set(re.sub(r"[\s`'\"]", "", term).split(":"))


def _contrasts(fit: Result, subterm: Subterm, factor: Factor, levels: list[object]) -> tuple[Array, int]:
    """Each period's difference from the base as a row of weights on the coefficients, NaN if unknown, and the base."""
    assert factor.indicated is not None
    estimates = fit.estimates
    names = [estimates.design.info.names[j] for j in subterm.grid().ravel()]
    columns = fit.coefficient_index.get_indexer(pd.Index(names))
    gradients = np.zeros((len(levels), len(estimates.params)))
    gradients[factor.indicated, columns] = 1.0
    omitted = factor.indicated[np.isnan(estimates.params[columns])]
    if factor.width < len(levels):
        gradients[omitted] = np.nan
        return gradients, int(np.setdiff1d(np.arange(len(levels)), factor.indicated)[0])
    # Every period has a column, and the one that the fit omitted, if any, need not be the base.
    if len(omitted) > 1:
        raise GlmkitError(
            f"{subterm.term} has a column for every period, and {len(omitted)} of them are omitted, so it has no one "
            "base. Write the product with * in place of :, or merge the first and the last periods."
        )
    base = _stated_base(factor.name, levels)
    return gradients - gradients[base], base


def _stated_base(name: str, levels: list[object]) -> int:
    """It is read from the factor's name, which is all that a saved model keeps of its contrast."""
    if not (stated := re.search(r"Treatment\((?:reference\s*=)?([^()]+)\)", name)):
        return 0
    try:
        return Treatment(ast.literal_eval(stated[1].strip())).base(levels)
    except (ValueError, SyntaxError):
        raise GlmkitError(f"Cannot tell the base of {name}. Write the period itself, as in Treatment(-1).") from None


def _estimates(fit: Result, gradients: Array) -> pd.DataFrame:
    estimates = fit.estimates
    working = gradients @ estimates.expansion[: gradients.shape[1]]
    values = gradients @ np.nan_to_num(estimates.params)
    errors, df = estimates.delta_errors(working), estimates.delta_df(working)
    return pd.DataFrame(wald_columns(values, errors, df, estimates.level))
