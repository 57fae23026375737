"""Picks the model for a call, from the routes that the models registered."""

import inspect
from collections.abc import Mapping, Sequence
from functools import lru_cache

from glmkit.api.registry import MODELS, Model, lookup, specify
from glmkit.api.routes import Request, Route
from glmkit.core.call import ModelCall
from glmkit.core.options import SHARED, describe_options
from glmkit.errors import listing
from glmkit.results.result import Result


def regress(formula: str | Sequence[str], data: object, model: object = None, **options: object) -> Result:
    """Fit the model that suits the call, and return its result, which prints as Stata's table.

    `model=` names the model. Each model's function, such as `glmkit.logit`, documents its own options.
    """
    chosen, call = prepare(formula, data, model, options)
    return chosen.fit(call, options)


_PURPOSE = inspect.getdoc(regress)


def prepare(formula: object, data: object, model: object, options: Mapping[str, object]) -> tuple[Model, ModelCall]:
    """The model that a call names or suits, and the call itself."""
    if model is not None:
        chosen = lookup(model)
        return chosen, chosen.specify(formula, data, options)
    # A model's option that is None is not given, and must not pick the model.
    options = {
        name: value
        for name, value in options.items()
        if value is not None or not any(name in other.own for other in MODELS.values())
    }
    request = Request(specify(formula, data, options), options)
    request.call.routed = True
    chosen = next(model for route, model in _routes(*MODELS.values()) if route.suits(request))
    chosen.check(options)
    if labels := request.labels_read:
        request.call.notes.append(
            f"{chosen.name} was chosen because {labels.name} has the values {listing(labels.levels)}."
        )
    return chosen, request.call


@lru_cache(maxsize=1)
def _routes(*models: Model) -> list[tuple[Route, Model]]:
    routes = [(model.route, model) for model in models if model.route]
    return sorted(routes, key=lambda pair: (pair[0].rank, pair[0].when))


def describe_regress() -> str:
    """The help of `regress`, with the routes of the models that are registered now."""
    routes = [f"    {model.name:<11}{route.when}" for route, model in _routes(*MODELS.values())]
    rules = "\n".join(["Without it, the first of these that holds picks the model:", "", *routes])
    return f"{_PURPOSE}\n{rules}\n\n{describe_options(SHARED)}"
