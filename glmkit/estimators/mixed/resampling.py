"""Which rows of a mixed model are independent, for robust errors and the bootstrap."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glmkit.core.options import Options
from glmkit.data.parts import InMemory
from glmkit.design.groups import enclosing
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError
from glmkit.estimators.mixed.terms import Varying
from glmkit.solvers.mixed.products import RandomDesign

_PURPOSE = "vce='bootstrap'"


def independent_units(sample: Sample, groupings: Sequence[Varying], options: Options) -> str:
    """The role of the grouping with the fewest levels. Robust errors need it, or the clusters, to hold all others."""
    outer = min(groupings, key=lambda each: each.design.levels)
    if options.vce in ("classical", "eim"):
        return outer.design.role
    for each in groupings:
        for i, cluster in enumerate(sample.clusters):
            if enclosing(sample.rows, each.design.role, each.design.levels, f"cluster{i}") is None:
                raise DataError(
                    f"A level of {each.name} lies in more than one cluster of {cluster.title}, and its random effect "
                    "joins those clusters. Cluster on something that holds whole levels, or leave cluster= out."
                )
        if not sample.clusters and each is not outer and outer.name not in each.within:
            raise DataError(
                f"vce={options.vce!r} needs independent groups, and {each.name} is crossed with {outer.name}. "
                "Use the default vce, or cluster= on something that holds whole levels of both."
            )
    return outer.design.role


def with_copies(rows: Rows, resample: Rows, designs: Sequence[RandomDesign]) -> tuple[Rows, list[RandomDesign]]:
    """A resample whose weights count the draws of each cluster, as rows in which each draw has levels of its own."""
    part, drawn = rows.parts.only(_PURPOSE), resample.parts.only(_PURPOSE)
    weights = part.among_used(part.auxiliary["weights"]) if "weights" in part.auxiliary else 1.0
    draws = np.rint(drawn.among_used(drawn.auxiliary["weights"]) / weights).astype(np.intp)
    positions = np.repeat(np.arange(part.size), draws)
    copies = np.arange(len(positions)) - (np.cumsum(draws) - draws)[positions]
    part = part.compact(positions)
    labels, counted = dict(part.labels), []
    for design in designs:
        levels, labels[design.role] = np.unique(copies * design.levels + labels[design.role], return_inverse=True)
        counted.append(design._replace(levels=len(levels)))
    return replace(rows, parts=InMemory(replace(part, labels=labels)), size=part.size), counted
