"""From the random terms of a formula to their columns and groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.design.groups import enclosing, group_sizes, sum_by_group
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, FormulaError, listing
from glmkit.formula.parts import RandomTerm
from glmkit.solvers.conditioning import condition
from glmkit.solvers.mixed.criterion import Correlated
from glmkit.solvers.mixed.products import RandomDesign


@dataclass(frozen=True, eq=False)
class Varying:
    """The `columns` whose coefficients vary by the levels of one grouping.

    expansion  takes effects in the working columns to effects in the `columns`
    loadings   for each set of correlated effects, what takes its standardised effects to the working columns
    counts     the least and the most observations in a level
    within     the other groupings that hold each of its levels whole
    """

    name: str
    design: RandomDesign
    columns: tuple[str, ...]
    expansion: Array
    loadings: tuple[Array, ...]
    counts: tuple[int, int]
    within: tuple[str, ...]

    @property
    def spans(self) -> list[range]:
        """The columns of each set of correlated effects."""
        edges = np.cumsum([0, *(each.shape[1] for each in self.loadings)]).tolist()
        return list(map(range, edges, edges[1:]))


def by_size(groupings: Sequence[Varying]) -> list[Varying]:
    """The groupings in the solver's order, which has the most effects first."""
    return sorted(groupings, key=lambda each: -each.design.size)


def correlated_sets(groupings: Sequence[Varying]) -> tuple[Correlated, ...]:
    """The sets of effects, in the solver's order."""
    return tuple(Correlated(i, loadings) for i, each in enumerate(by_size(groupings)) for loadings in each.loadings)


def mixed_sample(call: ModelCall) -> Sample:
    """The sample, with a named design for each random term and a role for each grouping."""
    if not (terms := call.parts.random):
        raise FormulaError("mixed needs a random term, as in 'y ~ x + (1 | g)'. Without one, use ols.")
    groups = {
        role: tuple(call.variable(code, "group") for code in own[0][1].groups) for role, own in _by_role(terms).items()
    }
    designs = {name: term.terms for own in _by_role(terms).values() for name, term in own}
    return call.sample(takes=["random"], designs=designs, groups=groups).allowing_new_groups()


def _by_role(terms: Sequence[RandomTerm]) -> dict[str, list[tuple[str, RandomTerm]]]:
    """The terms of each grouping, with the names of their designs. One that is written twice counts once."""
    together: dict[frozenset[str], list[tuple[str, RandomTerm]]] = {}
    for i, term in enumerate(dict.fromkeys(terms)):
        together.setdefault(frozenset(term.groups), []).append((f"random{i}", term))
    return {f"group{i}": own for i, own in enumerate(together.values())}


class _Columns(NamedTuple):
    names: tuple[str, ...]
    expansion: Array
    loadings: Array
    widths: list[int]


def varying(call: ModelCall, sample: Sample, rows: Rows) -> tuple[Rows, tuple[Varying, ...]]:
    """The rows with each random term's columns in a well-conditioned basis, and what varies by each grouping."""
    roles, groupings = _by_role(call.parts.random), []
    for role, terms in roles.items():
        name, levels, parts = terms[0][1].name, sample.groups[role].size, []
        for design, term in terms:
            own, columns = _conditioned(sample, rows.design(design), term)
            rows = rows.with_design(design, own)
            parts.append(columns)
        names = [column for part in parts for column in part.names]
        if repeated := [column for column in names if names.count(column) > 1]:
            raise FormulaError(
                f"{repeated[0]} varies by {name} in two terms. Keep it in one. A term has an intercept unless it "
                f"starts with 0 +, as in (1 | {name}) + (0 + x | {name})."
            )
        widths = [width for part in parts for width in part.widths]
        loadings = np.hsplit(block_diag(*(part.loadings for part in parts)), np.cumsum(widths)[:-1])
        outer = [other for other in roles if other != role and sample.groups[other].size <= levels]
        groupings.append(
            Varying(
                name,
                RandomDesign(role, tuple(design for design, _ in terms), len(names), levels),
                tuple(names),
                block_diag(*(part.expansion for part in parts)),
                tuple(loadings),
                _checked_counts(sample, role, name, max(widths)),
                tuple(roles[other][0][1].name for other in outer if enclosing(rows, role, levels, other) is not None),
            )
        )
    return rows, tuple(groupings)


def _conditioned(sample: Sample, rows: Rows, term: RandomTerm) -> tuple[Rows, _Columns]:
    info = rows.info
    if not info.width:
        raise FormulaError(f"({term.terms} | {term.name}) has no columns. For an intercept, write (1 | {term.name}).")
    if info.names == ("Intercept",):
        return rows, _Columns(info.names, np.ones((1, 1)), np.ones((1, 1)), [1])
    factor = condition(rows.under(info))
    basis = factor.basis(info.width)
    if lost := [name for name, kept in zip(info.names, basis.mask, strict=True) if not kept]:
        raise DataError(
            f"In ({term.terms} | {term.name}), {listing(lost)} is constant or collinear with the other columns, "
            "so it can have no variance of its own. Leave it out of that term."
        )
    expansion, size = basis.expand(np.eye(info.width)), np.sqrt(sample.total_weight)
    if term.correlated:
        loadings = (size * np.linalg.inv(factor.lower).T / factor.norms[:, None])[factor.kept.argsort()]
        return rows.rebase(basis), _Columns(info.names, expansion, loadings, [info.width])
    loadings = np.linalg.inv(expansion) * size / factor.sizes
    return rows.rebase(basis), _Columns(info.names, expansion, loadings, [1] * info.width)


def _checked_counts(sample: Sample, role: str, name: str, width: int) -> tuple[int, int]:
    """The least and the most observations in a level, if they can show the variance of `width` correlated effects."""
    levels = sample.groups[role].size
    if levels < 2:
        raise DataError(
            f"{name} has only one level in the sample, so its effects have no variance. Leave its term out."
        )
    if sample.counts_weights:
        counts = sum_by_group(sample.rows.bare, role, (1, levels), lambda block: block.weigh(np.ones(block.size)))
    else:
        counts = group_sizes(sample.rows, role, levels)
    if counts.max() <= width:
        most = "one observation" if counts.max() == 1 else f"{counts.max():.0f} observations"
        remedy = "Leave its term out." if counts.max() == 1 else f"Use fewer random effects, such as (1 | {name})."
        raise DataError(
            f"No level of {name} has more than {most}, so its effects cannot be told from the residuals. {remedy}"
        )
    return int(counts.min()), int(counts.max())
