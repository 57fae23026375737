"""Takes a design's cross products in the same pass as its census, so that least squares reads partitioned data once.

That is possible only if the design has no factors, since a factor's columns are not known until its levels are.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from glmkit.arrays import Array
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.census import Census
from glmkit.design.layout import Layout, lay_out
from glmkit.design.parts import InMemory, Parts
from glmkit.design.reading import SIDE, Reading
from glmkit.design.rows import Rows
from glmkit.design.tables import Variable


class HeadStart(NamedTuple):
    """X'WX of the design's columns and the response, each less its `shift`."""

    shift: Array
    gram: Array


def census_with_head_start(
    readings: Parts[Reading],
    count: Callable[[Reading], Census],
    variables: Mapping[str, Variable],
    terms: tuple[tuple[str, ...], ...],
) -> tuple[Census, HeadStart | None]:
    """The census, and the cross products if the design is all numbers."""
    sides = (SIDE + "y", SIDE + "weights")
    needed = {key: variable for key, variable in variables.items() if key in sides or not key.startswith(SIDE)}

    def rehearse(reading: Reading) -> tuple[Layout, Basis] | Literal[False] | None:
        if not reading.size:
            return None
        census = count(reading)
        if census.found.keys() & needed.keys() or any(census.widths.get(key, 1) != 1 for key in sides):
            return False
        layout = lay_out(terms, {key: census.widths[key] for key in needed if key not in sides}).with_response
        return layout, Rows.shifted(InMemory(reading.part(needed)), layout, reading.size).basis

    if not (rehearsed := readings.first(rehearse)):
        return readings.reduce(count), None
    layout, basis = rehearsed

    def summarise(reading: Reading) -> tuple[Census, Array | float]:
        census = count(reading)
        if not reading.size or census.found.keys() & needed.keys():
            return census, 0.0
        return census, Rows(InMemory(reading.part(needed)), layout, basis, reading.size).reduce(Block.weighted_gram)

    census, gram = readings.reduce(summarise)
    return census, HeadStart(basis.shift, gram)
