"""Which of a binary response's two labels is the event."""

import itertools
import unicodedata
from collections.abc import Hashable, Sequence

import pandas as pd

from glmkit.core.call import ModelCall
from glmkit.data.labels import level_named
from glmkit.data.model_frame import AUXILIARY
from glmkit.data.tables import Variable
from glmkit.design.sample import Sample
from glmkit.errors import DataError, listing
from glmkit.formula.expression import columns_of
from glmkit.formula.text import as_typed

# Each language's words for yes or true, and for no or false.
_ANSWERS = {
    "English": ("yes y true", "no n false"),
    "R": ("t", "f"),
    "Arabic, Persian and Urdu": ("نعم بله ہاں", "لا خیر نہیں"),
    "Chinese": ("是 是的 有 真 对 對", "否 不是 不 无 無 没有 沒有 假 错 錯"),
    "Czech, Slovak and Polish": ("ano áno tak", "ne nie"),
    "Dutch, German and Nordic": ("ja j waar wahr kyllä", "n nee nein nej nei onwaar falsch ei"),
    "French": ("oui vrai", "non faux"),
    "Greek": ("ναι", "όχι οχι"),  # noqa: RUF001
    "Hebrew": ("כן", "לא"),
    "Hindi and Bengali": ("हाँ हां হ্যাঁ", "नहीं না"),
    "Hungarian and Romanian": ("igen da", "nem nu"),
    "Indonesian and Swahili": ("ya ndiyo", "tidak hapana"),
    "Italian, Portuguese and Spanish": ("sì sí si sim vero verdadeiro verdadero", "no não nao falso"),
    "Japanese": ("はい あり 有り", "いいえ なし 無し"),
    "Korean": ("예 네", "아니오 아니요"),
    "Russian and Ukrainian": ("да так истина", "нет не ні ложь"),
    "Thai and Vietnamese": ("ใช่ có", "ไม่ ไม่ใช่ không"),
    "Turkish": ("evet", "hayır hayir"),  # noqa: RUF001
}
_PAIRS = {pair for yes, no in _ANSWERS.values() for pair in itertools.product(yes.split(), no.split())}


def event_position(call: ModelCall, sample: Sample, levels: Sequence[Hashable], event: Hashable | None) -> int:
    """The event's position among the levels: the one given, or else the one that is coded 1, says yes or comes last."""
    response, shown = sample.design.response, listing(map(repr, levels))
    if len(levels) == 1:
        raise DataError(f"{response.name} is {shown} in every row of the sample, so there is nothing to explain.")
    if len(levels) > 2:
        raise DataError(
            f"{response.name} has the {len(levels)} values {shown}, where two are needed. Use mlogit, "
            f"or a response such as I({as_written(response)} == {levels[-1]!r})."
        )
    if event is None:
        event = _coded_as_one(call.source.data, response.name, levels)
    if event is not None:
        return level_named("event", event, levels, response.name)
    words = [unicodedata.normalize("NFKC", str(level)).strip().casefold() for level in levels]
    for position in (0, 1):
        if (words[position], words[1 - position]) in _PAIRS:
            return position
    if sample.summary.labels[AUXILIARY + "y"].categories is not None or list(levels) == [0, 1]:
        return 1
    raise DataError(f"{response.name} has the values {shown}. Say which is the event, as in event={levels[0]!r}.")


def event_notes(sample: Sample, event: Hashable | None) -> list[str]:
    """The note that names the event, if the response had labels."""
    return [] if event is None else [f"The event is {sample.design.response.title} = {event}."]


def _coded_as_one(data: object, column: str, levels: Sequence[Hashable]) -> Hashable | None:
    """`read_spss` sorts the labels by the alphabet, but keeps their codes in the frame's `attrs`."""
    by_column = data.attrs.get("variable_value_labels", {}) if isinstance(data, pd.DataFrame) else {}
    by_code = by_column.get(column, {})
    return by_code[1] if {by_code.get(0), by_code.get(1)} == set(levels) else None


def as_written(variable: Variable) -> str:
    """A variable as a formula must spell it."""
    return as_typed(variable.name, columns_of(variable.expression))
