"""The regression of each endogenous column on the instruments, as a fit of its own."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.data.sources import source_of
from glmkit.data.tables import Variable
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.estimators.iv.columns import INSTRUMENTS, first_stage_terms
from glmkit.estimators.iv.system import System
from glmkit.estimators.ols import fit_linear
from glmkit.formula.expression import Column
from glmkit.results.result import Result


def first_stages(system: System, formula: str) -> dict[str, Result]:
    """The fits by the name of their column. They have the rows of the second stage."""
    call = ModelCall(formula, source_of(pd.DataFrame()), {}, system.options, "ols")
    effects = " + ".join(effect.name for effect in call.parts.effects)
    right_side = " | ".join(filter(None, [first_stage_terms(call), effects]))
    fits = {}
    for position in system.basis.kept[system.endogenous].tolist():
        sample = _explaining(system.sample, position)
        name = system.columns.joint.names[position]
        fits[name] = fit_linear(call, sample).revised(formula=f"{name} ~ {right_side}")
    return fits


def _explaining(sample: Sample, position: int) -> Sample:
    """The sample with one column of its design as the response, and the instruments as the design."""
    design, name = sample.design, sample.rows.info.names[position]
    rows = sample.rows.raw().with_auxiliary("y", partial(_column, position)).design(INSTRUMENTS)
    response = design.regressors.get(name) or Variable(name, Column(name), "number")
    regressors = {key: variable for key, variable in design.regressors.items() if key in rows.info.variables}
    design = replace(design, response=response, regressors=regressors, info=rows.info, basis=rows.basis, designs={})
    return replace(sample, design=design, rows=rows)


def _column(position: int, block: Block) -> Array:
    return block.dot(np.eye(1, block.width, position)[0])
