"""The names, other than columns, that a formula can use."""

import builtins
import importlib
import inspect
import sys
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from glmkit.formula.contrasts import CONTRASTS

FUNCTIONS: dict[str, Any] = {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, **CONTRASTS}
DEFAULTS: dict[str, Any] = vars(builtins) | FUNCTIONS | {"np": np, "abs": np.absolute}
_INLINE = ("<listcomp>", "<dictcomp>", "<genexpr>", "<lambda>")


def is_callers_own(value: Any) -> bool:
    """Whether this function is meant to take the place of ours, as `math.log` and patsy's `bs` are not."""
    return isinstance(value, np.ufunc) or (inspect.isfunction(value) and not str(value.__module__).startswith("patsy."))


def caller_scope() -> Mapping[str, Any]:
    """The variables of the code that called glmkit, directly or through pandas."""
    frame = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("glmkit", "pandas"):
        frame = frame.f_back
    scopes, shared = [frame.f_locals], frame.f_globals
    # A comprehension or lambda sees only the outer variables that its code names, and a formula is just text.
    while frame.f_back and (frame.f_code.co_name in _INLINE or frame.f_globals is not shared):
        frame = frame.f_back
        if frame.f_globals is shared:
            scopes.append(frame.f_locals)
    return ChainMap(*scopes, shared)


@dataclass(frozen=True, eq=False)
class Snippet:
    """Python that has no tree of ours, such as a comprehension or a lambda, held as text so that it pickles."""

    code: str
    arguments: tuple[str, ...]
    variables: dict[str, Any]
    modules: dict[str, str]

    @classmethod
    def capture(cls, code: str, arguments: tuple[str, ...], names: dict[str, Any]) -> "Snippet":
        """A snippet that keeps the variables it uses, and the names of the modules among them."""
        modules = {name: value.__name__ for name, value in names.items() if isinstance(value, ModuleType)}
        return cls(code, arguments, {name: names[name] for name in names.keys() - modules}, modules)

    def __call__(self, *columns: Any) -> Any:
        modules = {name: importlib.import_module(module) for name, module in self.modules.items()}
        return eval(self.code, self.variables | modules | dict(zip(self.arguments, columns, strict=True)))
