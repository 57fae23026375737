"""Records to JSON's values, and back. Whatever JSON lacks is an object whose key "$" says what it is.

Decoding looks each name up in the vocabulary or among what the caller passed. It has no other way to reach code.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from glmkit.data.tables import Variable
from glmkit.errors import FormulaError, GlmkitError
from glmkit.formula.expression import Call, Constant, Method
from glmkit.formula.scope import Snippet
from glmkit.saving.checks import check_types
from glmkit.saving.values import KINDS
from glmkit.saving.vocabulary import ATTRIBUTES, FUNCTIONS, METHODS, RECORDS, RESULTS, whole_record

T = TypeVar("T")

OWN = "own "
"""What the name of a function or class of the user's begins with."""

_METHODS = {name: Method(name) for name in METHODS}
_ATTRIBUTES = {name: Constant(name) for name in ATTRIBUTES}


class _UnsavableError(Exception):
    """Its message is what cannot be saved."""


class Encoder:
    """`aliases` are what the formula calls the user's functions. `own` collects the names that were used."""

    def __init__(self, aliases: Mapping[str, object]) -> None:
        self._names = {id(thing): OWN + name for name, thing in aliases.items()}
        self._names |= {id(thing): name for name, thing in (FUNCTIONS | RESULTS).items()}
        self._names |= {id(record.kind): name for name, record in RECORDS.items()}
        self.own: dict[str, object] = {}

    def encode(self, value: object, within: str = "The model") -> object:
        """The value in JSON's types. An error names the variable that it lies `within`."""
        if value is None or isinstance(value, bool | int | str) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if isinstance(value, list):
            return [self.encode(item, within) for item in value]
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return self.encode(value.item())
        try:
            tag, parts = self._split(value)
        except _UnsavableError as cause:
            raise FormulaError(
                f"{within} cannot be saved, since it uses {cause}. Compute it as a column first, "
                "or move it into a function made with def, which you then pass to gk.load."
            ) from None
        within = value.name if isinstance(value, Variable) else within
        return {"$": tag, **{name: self.encode(part, within) for name, part in parts.items()}}

    def _split(self, value: object) -> tuple[str, dict[str, object]]:
        match value:
            case Snippet():
                raise _UnsavableError(f"the Python code {value.code}")
            case Method(name):
                return "method", {"name": _permitted(name, METHODS)}
            case Call(function, (owner, Constant(name))) if function is getattr:
                return "attribute", {"owner": owner, "name": _permitted(name, ATTRIBUTES)}
        ours = RECORDS.get(self._names.get(id(type(value)), ""))
        # An object of the user's that is called like a function may hold anything, so only its name is saved.
        if callable(value) and not ours:
            return "function", {"name": self.name(value)}
        if record := ours or whole_record(type(value)):
            return self.name(record.kind), {field: getattr(value, name) for field, name in record.attributes.items()}
        for tag, kind in KINDS.items():
            if isinstance(value, kind.types):
                return tag, kind.split(value)
        raise _UnsavableError(f"a value of type {type(value).__name__}")

    def name(self, thing: object) -> str:
        """What the file calls a function or a class."""
        name = self._names.get(id(thing)) or OWN + getattr(thing, "__name__", "")
        if name.startswith(OWN):
            if not name.removeprefix(OWN).isidentifier():
                raise _UnsavableError("a function that has no name")
            if self.own.setdefault(name.removeprefix(OWN), thing) != thing:
                raise _UnsavableError(f"two functions called {name.removeprefix(OWN)}")
        return name


def _permitted(name: str, names: frozenset[str]) -> str:
    if name not in names:
        raise _UnsavableError(f".{name}, which a saved model may not")
    return name


class Decoder:
    """`own` are the functions and classes that the caller trusts."""

    def __init__(self, own: Mapping[str, Callable[..., object]]) -> None:
        self._own: dict[str, Any] = {OWN + name: thing for name, thing in own.items()}

    def decode(self, value: object) -> Any:
        """The value that was encoded."""
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        return self._join(value["$"], {name: self.decode(part) for name, part in value.items() if name != "$"})

    def _join(self, tag: str, parts: dict[str, Any]) -> object:
        if tag in KINDS:
            return KINDS[tag].join(**parts)
        if tag == "function":
            return self.find(parts["name"], FUNCTIONS)
        if tag == "method":
            return _known(parts["name"], _METHODS)
        if tag == "attribute":
            return Call(getattr, (parts["owner"], _known(parts["name"], _ATTRIBUTES)))
        record = whole_record(self._own[tag]) if tag in self._own else _known(tag, RECORDS)
        if not record or parts.keys() - record.attributes.keys():
            raise GlmkitError(f"its {tag} has the wrong fields")
        attributes = {record.attributes[field]: part for field, part in parts.items()}
        if tag not in self._own:
            check_types(tag, record.kind, attributes)
        # A field that is newer than the file takes its default.
        return record.kind(**attributes)

    def find(self, name: str, known: Mapping[str, T]) -> T:
        """What a name in the file stands for."""
        return self._own[name] if name in self._own else _known(name, known)


def _known(name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise GlmkitError(f"it names {name!r}, which a saved model may not use")
    return known[name]
