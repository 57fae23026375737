"""The derivative of the design in one column of the data, by the product rule over the factors of each piece."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.filling import Filler
from glmkit.design.layout import Layout, Piece
from glmkit.design.reading import SIDE
from glmkit.design.tables import Variable
from glmkit.formula.expression import Node
from glmkit.formula.slopes import Slopes
from glmkit.inference.scenarios import Scenario, readers
from glmkit.inference.steps import steps

# Starts the name of a variable's slope. No variable's own name does.
_SLOPE = SIDE + "slope of "


@dataclass(frozen=True)
class Tangent:
    """The slopes of the design's columns that move, which `coding` takes to the working basis.

    `offset` is the slope of the part of the predictor that no coefficient multiplies.
    """

    filler: Filler
    values: Mapping[str, Array]
    coding: Array
    offset: Array

    @classmethod
    def of(cls, scenario: Scenario, column: str, actual: pd.Series) -> "Tangent | None":
        """None if a slope is infinite in some row, or the trials move. `actual` gives the column's scale."""
        recipe, part = scenario.recipe, scenario.part
        rules = Slopes(scenario.table, column, partial(_numerical, scenario, column, actual))
        numeric = {key: variable for key, variable in readers(recipe, [column]).items() if variable.levels is None}
        slopes = {key: slope for key, v in numeric.items() if (slope := rules.of(v.expression)) is not None}
        if SIDE + "trials" in slopes or not all(np.isfinite(slope).all() for slope in slopes.values()):
            return None
        pieces, positions = list[Piece](), list[int]()
        for piece in recipe.layout.pieces:
            for moving in piece.factors:
                if moving.name in slopes:
                    factors = tuple(replace(f, name=_SLOPE + f.name) if f is moving else f for f in piece.factors)
                    pieces.append(Piece(piece.term, factors, len(positions)))
                    positions += range(piece.start, piece.start + piece.width)
        layout = Layout(tuple(recipe.layout.names[j] for j in positions), tuple(pieces))
        filler = Filler.of(layout, Basis.unshifted(layout.width), scenario.size)
        values = {_SLOPE + key: _like(part.values[key], slopes[key]) for key in slopes if key in part.values}
        coding = recipe.basis.expand(np.eye(len(recipe.basis.kept)))[positions]
        offset = slopes.get(SIDE + "offset", 0.0)
        if SIDE + "exposure" in slopes:
            offset = offset + slopes[SIDE + "exposure"] / part.sides["exposure"]
        coding = coding if filler.coding is None else filler.coding @ coding
        return cls(filler, {**part.values, **values}, coding, np.broadcast_to(offset, scenario.size))

    def block(self, rows: slice, like: Block) -> Block:
        """The slopes of the working columns in these rows, with the sides of their own block."""
        slopes = self.filler.fill(self.values, rows, like.size, {})
        return Block(slopes.dense, slopes.coded, self.coding, like.sides)


def _like(values: Array, slope: Array | float) -> Array:
    """A slope in the shape of its variable, which has no second axis if it is one column."""
    columns = np.reshape(slope, (len(values), -1)) if np.ndim(slope) else slope
    return np.broadcast_to(columns, (len(values), values[0].size)).reshape(values.shape)


def _numerical(scenario: Scenario, column: str, actual: pd.Series, node: Node) -> Array:
    """The slope of one expression by differences, NaN where it is infinite."""
    recipe = replace(scenario.recipe, regressors={column: Variable(column, node, "number")}, sides={})
    alone = replace(scenario, recipe=recipe).setting({column: scenario.table.columns[column].array})

    def measure(rows: Scenario) -> Array:
        return np.asarray(rows.part.values[column], float).T

    return steps(measure, measure, alone, column, actual).slopes.reshape(measure(alone).shape).T
