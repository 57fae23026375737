"""The models by name. Registering a function gives it the shared options, a signature and a place on the accessor."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, overload

from glmkit.core.call import ModelCall
from glmkit.core.options import DOCUMENTATION, Options, translation
from glmkit.data.sources import source_of
from glmkit.errors import FormulaError, GlmkitError, did_you_mean, listing
from glmkit.formula.scope import caller_scope
from glmkit.results.result import Result
from glmkit.threads import with_borrowed_threads

R = TypeVar("R", bound=Result)

# Models of Stata, R and statsmodels, with the arguments that fit them.
_FOREIGN = {
    "lm reg regress linear": "model='ols'",
    "wls": "model='ols', weights=",
    "logistic": "model='logit'",
    "mnlogit multinom": "model='mlogit'",
    "nl": "model='nls'",
    "negbin negativebinomial glm.nb": "model='nbreg'",
    "segmented": "model='piecewise', continuous=True",
}

SHARED = {
    option.name: inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
    for option in dataclasses.fields(Options)
}


class Model(Generic[R]):
    """A registered model, called as `model(formula, data, **options)`."""

    def __init__(self, name: str, estimator: Callable[..., R], refuses: tuple[str, ...]) -> None:
        self.__name__, self.estimator = name, estimator
        _, *own = inspect.signature(estimator).parameters.values()
        if any(option.kind in (option.VAR_POSITIONAL, option.VAR_KEYWORD) for option in own):
            raise GlmkitError(f"The estimator {name} must name each of its options, so that none is ignored.")
        self.own = {option.name: option.replace(kind=option.KEYWORD_ONLY) for option in own}
        self.options = self.own | {k: v for k, v in SHARED.items() if k not in refuses and k not in self.own}
        leading = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in ("formula", "data")]
        self.__signature__ = inspect.Signature([*leading, *self.options.values()])
        self.__doc__ = f"{inspect.getdoc(estimator) or name}\n{DOCUMENTATION}"

    def __repr__(self) -> str:
        return f"<glmkit model {self.__name__}>"

    def __call__(self, formula: Any, data: Any, **options: Any) -> R:
        return self.fit(self.specify(formula, data, options), options)

    def specify(self, formula: Any, data: Any, options: Mapping[str, Any]) -> ModelCall:
        """The problem that a call of this model states."""
        self.check(options)
        return specify(formula, data, {k: v for k, v in options.items() if k not in self.own})

    def check(self, options: Mapping[str, Any]) -> None:
        """Raise if an option is not one of this model's, or if one that it needs is absent."""
        for option in options:
            if option not in self.options:
                others = [name for name, model in MODELS.items() if option in model.options]
                hint = f" It belongs to {listing(others)}." if others else ""
                hint = hint + translation(option) or did_you_mean(option, self.options)
                valid = listing(self.options, most=len(self.options))
                raise GlmkitError(f"{self.__name__} has no option {option}=.{hint} Its options are {valid}.")
        for name, parameter in self.own.items():
            if parameter.default is parameter.empty and name not in options:
                raise GlmkitError(f"{self.__name__} needs the option {name}=.")

    def fit(self, call: ModelCall, options: Mapping[str, Any]) -> R:
        """Fit a problem that is already posed, with those of the options that are this model's own."""
        call.model = self.__name__
        own = {name: value for name, value in options.items() if name in self.own}
        return with_borrowed_threads(lambda: self.estimator(call, **own))


MODELS: dict[str, Model[Any]] = {}


def specify(formula: Any, data: Any, options: Mapping[str, Any]) -> ModelCall:
    """The problem that a user's call states, with the caller's variables in scope."""
    several = isinstance(formula, list | tuple) and formula and all(isinstance(text, str) for text in formula)
    if not isinstance(formula, str) and not several:
        raise FormulaError(f"The formula comes first, as text such as 'y ~ x', not a {type(formula).__name__}.")
    shared = Options(**{name: value for name, value in options.items() if name in SHARED})
    return ModelCall(formula, source_of(data), caller_scope(), shared)


@overload
def register(estimator: Callable[..., R], /, *, name: str | None = None, refuses: tuple[str, ...] = ()) -> Model[R]: ...
@overload
def register(*, name: str | None = None, refuses: tuple[str, ...] = ()) -> Callable[[Callable[..., R]], Model[R]]: ...
def register(estimator: Any = None, /, *, name: str | None = None, refuses: tuple[str, ...] = ()) -> Any:
    """Add a model: a function of a `ModelCall` and its own keyword options, which returns a `Result`.

    It becomes `gk.NAME`, `df.regress.NAME` and `model="NAME"`. `refuses` names shared options that it cannot honour.
    """
    if estimator is None:
        return lambda function: register(function, name=name, refuses=refuses)
    name = name or estimator.__name__
    if not name.isidentifier() or name.startswith("_"):
        raise GlmkitError(f"{name!r} cannot be a model's name. Pass name=, with a plain identifier.")
    # A user's own model may be replaced, as happens whenever a notebook's cell runs again.
    if name in MODELS and MODELS[name].estimator.__module__.startswith("glmkit."):
        raise GlmkitError(f"{name} is one of glmkit's own models. Choose another name.")
    MODELS[name] = Model(name, estimator, refuses)
    return MODELS[name]


def lookup(name: Any) -> Model[Any]:
    """The model with this name."""
    if isinstance(name, Model):
        return name
    if isinstance(name, str) and (model := MODELS.get(name) or MODELS.get(name.lower())):
        return model
    if name in ("stepwise", "curves"):
        raise GlmkitError(f"{name} chooses among models, and is not one. Write gk.{name}(formula, data).")
    valid = listing(MODELS, most=len(MODELS))
    translated = (f" Write {ours}." for theirs, ours in _FOREIGN.items() if str(name).lower() in theirs.split())
    hint = next(translated, "") or did_you_mean(name, MODELS)
    raise GlmkitError(f"There is no model {name!r}.{hint} The models are {valid}.")


def models() -> list[str]:
    """The names of the registered models."""
    return list(MODELS)
