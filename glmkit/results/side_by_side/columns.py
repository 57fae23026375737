"""What a column of the table is made from: a fit, or a frame of estimates such as its margins."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Coefficient, CovarianceInfo, Estimates
from glmkit.errors import GlmkitError, listing
from glmkit.inference.distributions import COLUMNS
from glmkit.report.captions import Caption, level_text
from glmkit.results.fit import Fit
from glmkit.results.terms_shown import Terms

_USAGE = "table() takes fitted models or their margins, as in gk.table([fit1, fit2]) or gk.table({'OLS': fit})."
# Notes that the table's own cells make needless, and advice on what to type.
_ROUTINE = re.compile(
    r"^[\d,]+ rows? dropped|omitted because of collinearity\.$|no observations in the sample\.$"
    r"|^\w+ was chosen because |pass model='logit'\.$|^panel= only orders"
)


@dataclass(frozen=True)
class Column:
    """`figures` are those of the `coefficients`. Other `parameters`, such as cutpoints, have a value and an error.

    A frame has no `fit`, and its `title` says what its estimates are.
    """

    coefficients: Sequence[Coefficient]
    figures: Mapping[str, Array]
    terms: Terms
    response: str
    level: float | None
    errors: CovarianceInfo | None
    statistics: Mapping[str, object]
    notes: Sequence[str]
    labels: Mapping[str, str]
    title: str = ""
    fit: Fit | None = None
    parameters: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def groups(self) -> dict[str, int]:
        """The groupings of any random effects, with their counts."""
        return self.fit.details.group_counts() if self.fit else {}

    @property
    def absorbed(self) -> list[str]:
        return [effect.name for effect in self.fit.estimates.absorbed] if self.fit else []


def named_columns(fits: object, base: bool) -> dict[str, Column]:
    """The columns by their headings."""
    fits = getattr(fits, "fits", fits)
    if not isinstance(fits, Mapping):
        listed = fits if isinstance(fits, Iterable) and not isinstance(fits, pd.DataFrame) else [fits]
        fits = {f"({number})": fit for number, fit in enumerate(listed, 1)}
    if not fits:
        raise GlmkitError(_USAGE)
    keys = (key if isinstance(key, tuple) else [key] for key in fits)
    return {", ".join(map(level_text, key)): _column(fit, base) for key, fit in zip(keys, fits.values(), strict=True)}


def _column(given: object, base: bool) -> Column:
    if isinstance(given, pd.DataFrame) and set(COLUMNS) <= set(given.columns) and given.index.is_unique:
        return _of_frame(given)
    # A fit made through smf holds ours.
    if not isinstance(fit := getattr(given, "result", given), Fit):
        raise GlmkitError(_USAGE)
    estimates = fit.estimates
    return Column(
        estimates.coefficients,
        fit.wald_columns(),
        Terms.of(fit, base),
        fit.response_title,
        estimates.level,
        estimates.errors,
        fit.scalars,
        [
            *fit.details.meanings(estimates),
            *_conditions(estimates),
            *(note for note in estimates.notes if not _ROUTINE.search(note)),
        ],
        estimates.labels,
        fit=fit,
        parameters=fit.details.other_parameters(estimates),
    )


def _conditions(estimates: Estimates) -> list[str]:
    """What a summary shows outside its notes, and the coefficients cannot be read without."""
    notes = [f"The offset is {text}." for text in estimates.design.offsets.values()]
    if estimates.statistics.weight_type:
        notes.append(f"The fit has {estimates.statistics.weight_type} weights.")
    if estimates.spec.constraints:
        texts = estimates.spec.constraints.texts
        notes.append(f"Constrained so that {listing(texts, most=len(texts))}.")
    return notes


def _of_frame(frame: pd.DataFrame) -> Column:
    """Every level of the index but the last makes a heading."""
    keys = [key if isinstance(key, tuple) else (key,) for key in frame.index]
    coefficients = [Coefficient(", ".join(map(level_text, outer)) or None, level_text(last)) for *outer, last in keys]
    attrs = frame.attrs
    errors = CovarianceInfo(**attrs["errors"]) if "errors" in attrs else None
    statistics = {"nobs": attrs.get("nobs"), "n_clusters": errors.n_clusters if errors else None}
    return Column(
        coefficients,
        {name: frame[name].to_numpy(float) for name in COLUMNS},
        Terms({term: _caption(term) for _, term in coefficients}),
        attrs.get("response", ""),
        attrs.get("level"),
        errors,
        {name: value for name, value in statistics.items() if value is not None},
        attrs.get("notes", ()),
        attrs.get("labels", {}),
        attrs.get("title", ""),
    )


def _caption(term: str) -> Caption:
    if level := re.fullmatch(r"(?:C\(([^,()]+).*\)|([^\[\]:]+))\[T\.([^\[\]]*)\]", term):
        return Caption(level[3], level[1] or level[2])
    return Caption("_cons" if term == "Intercept" else term)
