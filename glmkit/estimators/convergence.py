"""What the likelihood models say and do when a climb does not end on a peak."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import ConvergenceError, SeparationError, counted, listing
from glmkit.solvers.newton import OptimizeResult
from glmkit.solvers.separation import Direction

# A healthy likelihood is climbed in fewer steps than these, with none cut so short. Any other is examined.
FIRST_TRY: dict[str, Any] = {"steps": 16, "shortest": 1e-3}
FIRTH_ADVICE = "pass firth=True to logit, probit or cloglog"


def is_sound(result: OptimizeResult, units: Array, sample: Sample) -> bool:
    """Whether a climb ended on a real peak. Far out on a plateau the steps vanish too, but the variances are vast."""
    weight = sample.total_weight / sample.rows.size
    return result.bread is not None and bool((result.bread.diagonal() * weight < 1e7 * units**2).all())


def converged(rows: Rows, result: OptimizeResult, units: Array) -> tuple[Array, Array]:
    """Theta and the bread, or an error that names the terms that were still moving."""
    if result.bread is not None:
        return result.theta + result.step, result.bread
    moving = np.nan_to_num(np.abs(result.step / units), nan=np.inf)
    moving = moving[: len(moving) // rows.width * rows.width].reshape(-1, rows.width).max(axis=0, initial=0.0)
    terms = _terms_of(rows, moving >= 0.1 * moving.max()) or ["the intercept"]
    raise ConvergenceError(
        f"The likelihood has no peak that could be found in {listing(terms)}. Try fewer terms, or in glm another link; "
        f"for a binary response that is almost perfectly predicted, {FIRTH_ADVICE}."
    )


def _terms_of(rows: Rows, columns: Mask) -> list[str]:
    marked = np.zeros(rows.info.width, bool)
    marked[rows.basis.kept[columns]] = True
    return [term for term, own in rows.info.terms.items() if marked[own].any() and term != "Intercept"]


def nothing_left(sample: Sample, rows: Rows, direction: Direction, remedy: str = "") -> SeparationError:
    """The error for a sample whose every row is predicted perfectly."""
    terms = _terms_of(rows, direction.columns)
    return SeparationError(
        f"{listing(terms)} {'predicts' if len(terms) == 1 else 'predict'} {sample.design.response.name} perfectly, "
        f"so no finite estimates exist. Leave out or coarsen {'it' if len(terms) == 1 else 'some of them'}{remedy}."
    )


def separation_note(sample: Sample, omitted: Sequence[str], claim: str = "is predicted perfectly") -> str:
    """The note on a sample that has lost its separated rows."""
    dropped = (sample.unseparated or sample.rows).size - sample.rows.size
    results = [f"{listing(omitted)} omitted"] if omitted else []
    if dropped:
        results.append(f"{counted(dropped, 'row')} not used")
    return "; ".join([f"Separation: {sample.design.response.title} {claim} in some rows", *results]) + "."
