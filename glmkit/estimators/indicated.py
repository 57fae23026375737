"""A response with two value labels, as `read_stata` and `read_spss` give it, taken as 0 and 1."""

from dataclasses import replace

from glmkit.api.routes import Request
from glmkit.core.call import ModelCall
from glmkit.data.model_frame import AUXILIARY
from glmkit.errors import GlmkitError
from glmkit.estimators.glm.events import event_position
from glmkit.formula.expression import Column
from glmkit.formula.terms import Formula
from glmkit.formula.text import translate


def with_indicated_response(call: ModelCall) -> ModelCall | None:
    """The call with an indicator of the event as its response, if that is a categorical column with two labels."""
    try:
        code = call.response_code(call.formula)
        labels = Request(call, {}).labels if isinstance(call.variable(code).expression, Column) else None
        if labels is None or len(labels.levels) != 2 or not all(isinstance(level, str) for level in labels.levels):
            return None
        sample = replace(call, notes=[]).sample(Formula(code, ()), response="label")
    except GlmkitError:
        return None
    if sample.summary.labels[AUXILIARY + "y"].categories is None:
        return None
    position = event_position(call, sample, labels.levels, None)
    event, other = str(labels.levels[position]), str(labels.levels[1 - position])
    indicator = call.variable(translate(f"I({labels.code} == {event!r})"), "number")
    note = f"{labels.name} is taken as 1 for {event} and 0 for {other}."
    return replace(call, response=replace(indicator, name=labels.name), notes=[*call.notes, note])
