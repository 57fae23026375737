"""`df.regress(...)` and `df.regress.NAME(...)`."""

import inspect
from collections.abc import Callable
from typing import Any

import pandas as pd

from glmkit.api.hooks import when_imported
from glmkit.api.registry import MODELS, lookup
from glmkit.api.routing import regress
from glmkit.errors import GlmkitError
from glmkit.results.result import Result


@pd.api.extensions.register_dataframe_accessor("regress")
class Regress:
    """Fit a model to this frame: `df.regress("y ~ x")` picks the model, and `df.regress.logit("y ~ x")` names it."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __call__(self, formula: Any, model: Any = None, **options: Any) -> Result:
        return regress(formula, self._data, model, **options)

    __call__.__doc__ = regress.__doc__

    def __dir__(self) -> list[str]:
        return list(MODELS)

    def __getattr__(self, name: str) -> Callable[..., Result]:
        try:
            model = lookup(name)
        except GlmkitError as error:
            raise NotOffered(*error.args) from None

        def fit(formula: Any, **options: Any) -> Result:
            return self(formula, model, **options)

        formula, _, *options = model.__signature__.parameters.values()
        vars(fit)["__signature__"] = inspect.Signature([formula, *options])
        fit.__name__, fit.__doc__ = name, model.__doc__
        return fit


when_imported("dask.dataframe", lambda dd: dd.extensions.register_dataframe_accessor("regress")(Regress))


class NotOffered(GlmkitError, AttributeError):
    """Also an AttributeError, as `hasattr` and tab completion expect."""
