"""The frame that margins, means and contrasts return, which can test its own rows."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Ancillary, CovarianceInfo, Estimates
from glmkit.core.keywords import checks_arguments
from glmkit.design.basis import Basis
from glmkit.errors import FormulaError, GlmkitError, listing
from glmkit.inference import hypotheses
from glmkit.inference.combinations import Coefficients, Combination
from glmkit.inference.distributions import wald_columns
from glmkit.report import outputs
from glmkit.report.captions import Caption, described, level_text
from glmkit.report.elements import Beside, Facts, Notes
from glmkit.report.labels import Labeller
from glmkit.report.numbers import count
from glmkit.results.fit import Fit
from glmkit.results.requirements import check, has_covariance
from glmkit.solvers.cholesky import strong_columns

Place = Mapping[str, Hashable]
"""The labels of a row, by the name of each level of the index."""


@dataclass(frozen=True)
class Averages:
    """Estimates and their gradients in theta, a row for each of the `places`."""

    places: Sequence[Place]
    captions: Sequence[Caption]
    figures: Array

    @classmethod
    def of(cls, fit: Fit, labels: Sequence[tuple[Place, Caption]], figures: Array) -> "Averages":
        """From an array of shape (labels, outcomes, 1 + theta)."""
        estimates = fit.estimates
        name = estimates.spec.equation if estimates.spec.outcomes == estimates.equations else "outcome"
        outcomes: list[Place] = [{name: outcome} for outcome in estimates.spec.outcomes] or [{}]
        # A column may itself be called outcome.
        outcomes = [apart(outcome, labels[0][0], "predicted") for outcome in outcomes]
        places = [{**outcome, **place} for outcome in outcomes for place, _ in labels]
        captions = [within(outcome, caption) for outcome in outcomes for _, caption in labels]
        return cls(places, captions, np.concatenate(figures.swapaxes(0, 1)))

    @property
    def index(self) -> pd.Index:
        names, rows = list(self.places[0]), [tuple(place.values()) for place in self.places]
        if len(names) > 1:
            return pd.MultiIndex.from_tuples(rows, names=names)
        return pd.Index([label for (label,) in rows], name=names[0])

    def columns(self, estimates: Estimates, level: float) -> dict[str, Array]:
        values, gradients = self.figures[:, 0], self.figures[:, 1:]
        return wald_columns(values, estimates.delta_errors(gradients), estimates.delta_df(gradients), level)

    def frame(
        self,
        fit: Fit,
        columns: Mapping[str, Array],
        heading: Sequence[str],
        title: str,
        notes: Sequence[str],
        level: float,
    ) -> "Margins":
        """The `columns` as a frame that prints under a heading, with `title` over its estimates."""
        estimates, notes = fit.estimates, list(notes)
        if estimates.absorbed:
            notes.append("the standard errors take the absorbed effects as known, apart from their mean.")
        errors = CovarianceInfo(estimates.errors.kind, estimates.errors.df, "Delta-method")
        labeller = Labeller(estimates.labels)
        captions = [labeller.caption("", caption) for caption in self.captions]
        grid = outputs.estimates_grid(columns, captions, errors, level, "", title)
        if not estimates.has_covariance:
            notes.append(f"this {estimates.model} fit is biased by design, so it has no standard errors.")
        if np.isnan(columns["estimate"]).any():
            notes.append("what is not estimable depends on an omitted column, an empty cell or an infinite slope.")
        without_normality = "Unadjusted" if estimates.spec.criterion == "least squares" else "OIM"
        classical = "OLS" if estimates.spec.normal_errors else without_normality
        vce = estimates.errors.heading or (classical if errors.kind == "classical" else errors.kind)
        predicted = fit.details.predicted(estimates)
        expression, nobs = (
            f"Expression: predicted {predicted or estimates.design.response.name}",
            estimates.statistics.nobs,
        )
        facts = Facts([heading[0], f"Model VCE: {vce}", expression, *heading[1:]])
        frame = Margins(columns, self.index, copy=True)
        frame.attrs = {
            "nobs": nobs,
            "notes": notes,
            "response": predicted or fit.response_title,
            "level": level,
            "title": title,
            "errors": estimates.errors._asdict(),
            "labels": dict(estimates.labels),
        }
        frame._source = Fit(estimates, fit.details), self
        header = Beside(facts, Facts([("Number of obs", count(nobs))]))
        return frame.showing(header, grid, Notes([f"Note: {note}" for note in notes]))


def within(place: Place, caption: Caption) -> Caption:
    """The caption under a heading for some settings."""
    if not place:
        return caption
    if caption.group and " = " not in caption.group:
        caption = Caption(f"{caption.label}.{caption.group}")
    return Caption(caption.label, ", ".join(filter(None, [described(place), caption.group])))


def apart(place: Place, taken: Place | Sequence[str], prefix: str) -> Place:
    """The place with a prefix on each name that another level of the index has."""
    return {f"{prefix} {name}" if name in taken else name: label for name, label in place.items()}


class Margins(outputs.Frame):
    """Estimates that follow from a fit. `attrs` holds their `nobs` and `notes`, and passes to any part of the frame."""

    _metadata: Any = [*outputs.Frame._metadata, "_source"]  # noqa: RUF012
    _source: tuple[Fit, Averages]

    @property
    def nobs(self) -> int:
        return int(self.attrs["nobs"])

    @property
    def notes(self) -> list[str]:
        return list(self.attrs["notes"])

    @checks_arguments
    def cov_params(self) -> pd.DataFrame:
        """The covariance of the estimates, by the delta method."""
        fit, averages = self._source
        check(fit, "cov_params()", has_covariance)
        gradients = averages.figures[:, 1:]
        errors = fit.estimates.delta_errors(gradients)
        matrix = gradients @ fit.estimates.covariance @ gradients.T + 0.0 * np.outer(errors, errors)
        np.fill_diagonal(matrix, errors**2)
        return pd.DataFrame(matrix, averages.index, averages.index)

    @checks_arguments
    def test(self, equations: str | Sequence[str], /, *more: str) -> outputs.Test:
        """The Wald test of equations between the rows, written as for a fit's `test`.

        A slope is "x", and the mean at a level is "a", "g[a]" or "2.g". Under `over`, `at` or an outcome, the slope
        at the level a is "[a]x". Two levels are joined as "g[a]:h[b]".
        """
        fit, averages = self._source
        check(fit, "test()", has_covariance)
        texts = [*(equations if isinstance(equations, list | tuple | pd.Index) else [equations]), *more]
        if not all(isinstance(text, str) for text in texts):
            raise FormulaError("Give the hypotheses as text, such as 'a = b, c = 0'.")
        names = _Names.of(fit.estimates, averages)
        stated = [each for text in texts for each in names.hypotheses(str(text))]
        if not stated:
            raise GlmkitError(f"There is nothing to test in {equations!r}. Name a row that is estimable.")
        restrictions = [restriction for _, restriction in stated]
        kept = hypotheses.independent(names.estimates, restrictions).tolist()
        kept = [kept[i] for i in _free(names.estimates, [restrictions[i] for i in kept])] if kept else []
        chosen = [restrictions[i] for i in kept]
        chi2 = hypotheses.wald_chi2(names.estimates, chosen)
        if not kept or np.isnan(chi2):
            raise GlmkitError(
                "The hypotheses have a singular covariance, as they do if the model itself makes these margins "
                "equal, or if they outnumber the clusters. Add an interaction, or test fewer at once."
            )
        dropped = [f"       Constraint {i + 1} dropped" for i in range(len(stated)) if i not in kept]
        heading = [*outputs.numbered([shown for shown, _ in stated]), *dropped]
        gradients = hypotheses.in_working_basis(names.estimates, np.array([each.gradient for each in chosen]))
        return outputs.Test.of(hypotheses.scaled(names.estimates, chi2, len(kept), gradients), heading, padded=True)


def _free(estimates: Estimates, restrictions: Sequence[Combination]) -> list[int]:
    """The restrictions that the model does not tie to earlier ones, as a line ties its means at three points."""
    weights = np.array([restriction.gradient for restriction in restrictions])
    gradients = np.nan_to_num(estimates.expansion) * np.sqrt(np.abs(estimates.covariance.diagonal()))
    sizes = np.abs(weights) @ np.linalg.norm(gradients, axis=1)
    scaled = weights @ gradients / np.where(sizes > 0, sizes, 1.0)[:, None]
    return list(strong_columns(scaled @ scaled.T, 1e-13)[0].tolist())


@dataclass(frozen=True)
class _Names(Coefficients):
    """Averages by the names that a user may call them. They are the only parameters of `estimates`."""

    places: Sequence[Place]

    @classmethod
    def of(cls, estimates: Estimates, averages: Averages) -> "_Names":
        rows = zip(averages.places, averages.figures, strict=True)
        parameters = tuple(Ancillary(_spellings(place)[0], row[0], row[1:]) for place, row in rows)
        bare = replace(estimates, coefficients=(), params=np.empty(0), bases=(Basis.unshifted(0),))
        return cls(replace(bare, ancillary=parameters), averages.places)

    @cached_property
    def labels(self) -> list[str]:
        return [each.name for each in self.estimates.ancillary]

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for i, place in enumerate(self.places):
            for spelling in dict.fromkeys(_spellings(place)):
                positions.setdefault(spelling, []).append(i)
        return positions

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """The effects of all of a factor's levels."""
        positions: dict[str, list[int]] = {}
        for i, place in enumerate(self.places):
            factor, marker, _ = str(place.get("term")).partition("[T.")
            if marker:
                positions.setdefault(factor, []).append(i)
        return positions

    def _positions(self, name: str) -> list[int]:
        if name not in self.columns:
            raise FormulaError(f"{name} is not one row of these margins. They are {listing(self.labels)}.")
        if np.isnan(self.estimates.values[self.columns[name]]).any():
            raise GlmkitError(f"{name} is not estimable. Leave it out.")
        return self.columns[name]


def _spellings(place: Place) -> list[str]:
    """The names of a row, the plainest first. A term alone names its row at every level."""
    levels = {name: level_text(label) for name, label in place.items() if name not in ("term", "contrast")}
    full, short = [f"{name}[{level}]" for name, level in levels.items()], list(levels.values())
    if len(levels) < len(place):
        term = str(place.get("term", place.get("contrast")))
        return [f"[{':'.join(short)}]{term}", ":".join([*full, term]), term] if levels else [term]
    # A number by itself is read as that number.
    is_number = re.fullmatch(r"[-+\d.e]*\d\.?|", ":".join(short))
    return [":".join(full)] if is_number else [":".join(full), ":".join(short)]
