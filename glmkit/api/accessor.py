"""`df.regress(...)` and `df.regress.NAME(...)`."""

import inspect
from collections.abc import Callable

import pandas as pd

from glmkit.api.hooks import when_imported
from glmkit.api.registry import MODELS, lookup, plain_signature
from glmkit.api.routing import describe_regress, regress
from glmkit.core.options import SHARED
from glmkit.errors import GlmkitError, NotOffered
from glmkit.results.result import Result


@pd.api.extensions.register_dataframe_accessor("regress")
class Regress:
    """Fit a model to this frame: `df.regress("y ~ x")` picks the model, and `df.regress.logit("y ~ x")` names it."""

    def __init__(self, data: object) -> None:
        self._data = data

    def __call__(self, formula: str | list[str], model: object = None, **options: object) -> Result:
        return regress(formula, self._data, model, **options)

    def __dir__(self) -> list[str]:
        return list(MODELS)

    def __getattr__(self, name: str) -> Callable[..., Result]:
        try:
            model = lookup(name)
        except GlmkitError as error:
            raise NotOffered(*error.args) from None

        def fit(formula: str | list[str], **options: object) -> Result:
            return self(formula, model.function, **options)

        formula, _, *options = model.parameters
        vars(fit)["__signature__"] = plain_signature([formula, *options])
        fit.__name__ = name
        fit.__doc__ = model.function.__doc__
        return fit


def describe() -> None:
    """Bring the help of `regress` and of the accessor up to date with the registry."""
    regress.__doc__ = Regress.__doc__ = Regress.__call__.__doc__ = describe_regress()
    for function in (regress, Regress.__call__):
        *leading, others = inspect.signature(function).parameters.values()
        leading = [parameter for parameter in leading if parameter.name not in SHARED]
        vars(function)["__signature__"] = plain_signature([*leading, *SHARED.values(), others])


# Dask does not forward pandas' accessors, and importing it here would double the time of `import glmkit`.
when_imported("dask.dataframe", lambda dd: dd.extensions.register_dataframe_accessor("regress")(Regress))
