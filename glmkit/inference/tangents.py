"""The derivative of the design in one column of the data, by the product rule over the factors of each subterm."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.data.model_frame import AUXILIARY
from glmkit.data.tables import Variable
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.builder import BlockBuilder
from glmkit.design.info import DesignInfo, Subterm
from glmkit.formula.expression import Node
from glmkit.formula.slopes import Slopes
from glmkit.inference.scenarios import Scenario, readers
from glmkit.inference.step_sizes import steps

# Starts the name of a variable's slope. No variable's own name does.
_SLOPE = AUXILIARY + "slope of "


@dataclass(frozen=True)
class Tangent:
    """The slopes of the design's columns that move, which `coding` takes to the working basis.

    `offset` is the slope of the part of the predictor that no coefficient multiplies.
    """

    builder: BlockBuilder
    values: Mapping[str, Array]
    coding: Array
    offset: Array

    @classmethod
    def of(cls, scenario: Scenario, column: str, actual: pd.Series) -> "Tangent | None":
        """None if a slope is infinite in some row, or the trials move. `actual` gives the column's scale."""
        design, part = scenario.design, scenario.part
        rules = Slopes(scenario.table, column, partial(_numerical, scenario, column, actual))
        numeric = {key: variable for key, variable in readers(design, [column]).items() if variable.levels is None}
        slopes = {key: slope for key, v in numeric.items() if (slope := rules.of(v.expression)) is not None}
        if AUXILIARY + "trials" in slopes or not all(np.isfinite(slope).all() for slope in slopes.values()):
            return None
        subterms, positions = list[Subterm](), list[int]()
        for subterm in design.info.subterms:
            for moving in subterm.factors:
                if moving.name in slopes:
                    factors = tuple(replace(f, name=_SLOPE + f.name) if f is moving else f for f in subterm.factors)
                    subterms.append(Subterm(subterm.term, factors, len(positions)))
                    positions += range(subterm.start, subterm.start + subterm.width)
        info = DesignInfo(tuple(design.info.names[j] for j in positions), tuple(subterms))
        builder = BlockBuilder.of(info, Basis.unshifted(info.width), scenario.size)
        values = {_SLOPE + key: _like(part.values[key], slopes[key]) for key in slopes if key in part.values}
        coding = design.basis.expand(np.eye(len(design.basis.kept)))[positions]
        offset = slopes.get(AUXILIARY + "offset", 0.0)
        if AUXILIARY + "exposure" in slopes:
            offset = offset + slopes[AUXILIARY + "exposure"] / part.auxiliary["exposure"]
        coding = coding if builder.coding is None else builder.coding @ coding
        return cls(builder, {**part.values, **values}, coding, np.broadcast_to(offset, scenario.size))

    def block(self, rows: slice, like: Block) -> Block:
        """The slopes of the working columns in these rows, with the auxiliary columns of their own block."""
        slopes = self.builder.fill(self.values, rows, like.size, {})
        return Block(slopes.dense, slopes.coded, self.coding, like.auxiliary)


def auxiliary_slopes(scenario: Scenario, column: str, actual: pd.Series) -> dict[str, Array] | None:
    """The slope of each auxiliary column that reads `column`, by role. None if one is a step, as a comparison is."""
    rules, slopes = Slopes(scenario.table, column, partial(_numerical, scenario, column, actual)), {}
    for key, variable in readers(scenario.design, [column]).items():
        if (slope := rules.of(variable.expression)) is None:
            return None
        slopes[key.removeprefix(AUXILIARY)] = np.ravel(slope) + np.zeros(scenario.size)
    return slopes


def _like(values: Array, slope: Array | float) -> Array:
    """A slope in the shape of its variable, which has no second axis if it is one column."""
    columns = np.reshape(slope, (len(values), -1)) if np.ndim(slope) else slope
    return np.broadcast_to(columns, (len(values), values[0].size)).reshape(values.shape)


def _numerical(scenario: Scenario, column: str, actual: pd.Series, node: Node) -> Array:
    """The slope of one expression by differences, NaN where it is infinite."""
    design = replace(scenario.design, regressors={column: Variable(column, node, "number")}, auxiliary={})
    alone = replace(scenario, design=design).setting({column: scenario.table.columns[column].array})

    def measure(rows: Scenario) -> Array:
        return np.asarray(rows.part.values[column], float).T

    return steps(measure, measure, alone, column, actual).slopes.reshape(measure(alone).shape).T
