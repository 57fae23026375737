"""A design's cross products from the pass that summarises the sample, so that least squares reads Dask data once.

That is possible only if the design has no factors, since a factor's columns are not known until its levels are.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from glmkit.arrays import Array
from glmkit.data.model_frame import AUXILIARY, ModelFrame
from glmkit.data.parts import InMemory, Parts
from glmkit.data.summary import SampleSummary
from glmkit.data.tables import Variable
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.info import DesignInfo, Terms, design_info
from glmkit.design.rows import Rows


class CachedGram(NamedTuple):
    """X'WX of the design's columns and the response, each less its `shift`."""

    shift: Array
    gram: Array


def summary_with_gram(
    frames: Parts[ModelFrame],
    count: Callable[[ModelFrame], SampleSummary],
    variables: Mapping[str, Variable],
    terms: Terms,
) -> tuple[SampleSummary, CachedGram | None]:
    """The sample summary, and the cross products if the design is all numbers."""
    auxiliary = (AUXILIARY + "y", AUXILIARY + "weights")
    needed = {key: variable for key, variable in variables.items() if key in auxiliary or not key.startswith(AUXILIARY)}

    def numeric_design(frame: ModelFrame) -> tuple[DesignInfo, Basis] | Literal[False] | None:
        """False if the design has a factor, and None if this partition has no rows to tell from."""
        if not frame.size:
            return None
        summary = count(frame)
        if summary.labels.keys() & needed.keys() or any(summary.widths.get(key, 1) != 1 for key in auxiliary):
            return False
        info = design_info(terms, {key: summary.widths[key] for key in needed if key not in auxiliary}).with_response
        rows = Rows(InMemory(frame.part(needed)), info, Basis.unshifted(info.width), frame.size)
        return info, rows.under(info).basis

    if not (design := frames.first(numeric_design)):
        return frames.reduce(count), None
    info, basis = design

    def summarise(frame: ModelFrame) -> tuple[SampleSummary, Array | float]:
        summary = count(frame)
        if not frame.size or summary.labels.keys() & needed.keys():
            return summary, 0.0
        return summary, Rows(InMemory(frame.part(needed)), info, basis, frame.size).reduce(Block.weighted_gram)

    summary, gram = frames.reduce(summarise)
    return summary, CachedGram(basis.shift, gram)
