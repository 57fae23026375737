"""The names, other than columns, that a formula can use."""

import builtins
import importlib
import inspect
import sys
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmkit.formula import summaries
from glmkit.formula.contrasts import CONTRASTS
from glmkit.formula.expression import Function

FUNCTIONS: dict[str, Function] = {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, **CONTRASTS}
_AS_IN_NUMPY = "log10 log2 log1p expm1 sin cos tan sinh cosh tanh floor ceil trunc sign mod mean median quantile"

# The names that R and Stata have for functions. A function of the caller's with such a name replaces ours.
USUAL: dict[str, Function] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **dict.fromkeys(["ifelse", "cond"], np.where),
    **dict.fromkeys(["logit", "qlogis"], special.logit),
    **dict.fromkeys(["invlogit", "plogis", "expit"], special.expit),
    **dict.fromkeys(["normal", "pnorm"], special.ndtr),
    **dict.fromkeys(["invnormal", "qnorm"], special.ndtri),
    **dict.fromkeys(["lngamma", "lgamma"], special.gammaln),
    "ln": np.log,
    "ceiling": np.ceil,
    "pmax": max,
    "pmin": min,
    "sd": summaries.sd,
    "var": summaries.var,
}
_VALUES = {"np": np, "abs": np.absolute, "pi": np.pi, "TRUE": True, "FALSE": False}
DEFAULTS: dict[str, object] = vars(builtins) | USUAL | FUNCTIONS | _VALUES
_INLINE = ("<listcomp>", "<dictcomp>", "<genexpr>", "<lambda>")


def is_callers_own(value: object) -> bool:
    """Whether this function is meant to replace ours, as `math.log` and patsy's `bs` are not."""
    return isinstance(value, np.ufunc) or (inspect.isfunction(value) and not str(value.__module__).startswith("patsy."))


def caller_scope() -> Mapping[str, object]:
    """The variables of the code that called glmkit, directly or through pandas."""
    frame = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("glmkit", "pandas"):
        frame = frame.f_back
    scopes = [frame.f_locals]
    shared = frame.f_globals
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
    variables: dict[str, object]
    modules: dict[str, str]  # by their names, since a module does not pickle

    def __call__(self, *columns: object) -> object:
        modules = {name: importlib.import_module(module) for name, module in self.modules.items()}
        return eval(self.code, self.variables | modules | dict(zip(self.arguments, columns, strict=True)))
