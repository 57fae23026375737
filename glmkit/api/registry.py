"""The models by name. Registering a function gives it the shared options, a signature and a place on the accessor."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypedDict, Unpack, overload

import pandas as pd

from glmkit.api.routes import ByGroup, Route
from glmkit.core.call import ModelCall
from glmkit.core.options import SHARED, Options, describe_options, translation
from glmkit.data.sources import source_of
from glmkit.errors import FormulaError, GlmkitError, did_you_mean, listing
from glmkit.formula.scope import caller_scope
from glmkit.results.constraints import Restate, constrained
from glmkit.results.details import Details
from glmkit.results.result import Result
from glmkit.threads import with_borrowed_threads

Estimator = Callable[..., Result]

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
_CONSTRAINTS = inspect.Parameter(
    "constraints", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=str | list[str] | None
)
_CONSTRAINTS_HELP = 'constraints= imposes linear equations on the coefficients, as in "x = 20, _cons = 0".'
_LEADING = [
    inspect.Parameter("formula", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=str | list[str]),
    inspect.Parameter("data", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=object),
]


@dataclass(eq=False)
class Model:
    """A registered model. Users call its `function`, as `function(formula, data, **options)`."""

    name: str
    estimator: Estimator
    refuses: tuple[str, ...] = ()
    route: Route | None = None
    details: type[Details] = Details
    by_terms: bool = True
    constrained: Restate | None = None
    by_group: ByGroup | None = None

    def __post_init__(self) -> None:
        _, *own = inspect.signature(self.estimator).parameters.values()
        if any(option.kind in (option.VAR_POSITIONAL, option.VAR_KEYWORD) for option in own):
            raise GlmkitError(f"The estimator {self.name} must name each of its options, so that none is ignored.")
        self.own = {option.name: option.replace(kind=option.KEYWORD_ONLY) for option in own}
        self.own |= {_CONSTRAINTS.name: _CONSTRAINTS} if self.constrained else {}
        self.shared = {name: option for name, option in SHARED.items() if name not in (*self.refuses, *self.own)}
        self.options = self.own | self.shared
        self.parameters = [*_LEADING, *self.options.values()]
        self.function = self._function()

    def _function(self) -> Estimator:
        def function(formula: object, data: object, **options: object) -> Result:
            return self.fit(self.specify(formula, data, options), options)

        function.__name__ = function.__qualname__ = self.name
        function.__module__ = "glmkit"
        route = f"Its route in `regress`, which lists them all: {self.route.when}." if self.route else ""
        constraints = _CONSTRAINTS_HELP if self.constrained else ""
        paragraphs = [inspect.getdoc(self.estimator) or self.name, constraints, route, describe_options(self.shared)]
        function.__doc__ = "\n\n".join(filter(None, paragraphs))
        vars(function).update(__signature__=plain_signature(self.parameters), model=self)
        return function

    def specify(self, formula: object, data: object, options: Mapping[str, object]) -> ModelCall:
        """A call of this model, with its options checked."""
        self.check(options)
        return specify(formula, data, {name: value for name, value in options.items() if name not in self.own})

    def check(self, options: Mapping[str, object]) -> None:
        """Raise if an option is not one of this model's, or if one that it needs is absent."""
        for option in options:
            if option not in self.options:
                others = [name for name, model in MODELS.items() if option in model.options]
                hint = f" It belongs to {listing(others)}." if others else ""
                hint = hint + translation(option) or did_you_mean(option, self.options)
                valid = listing(self.options, most=len(self.options))
                raise GlmkitError(f"{self.name} has no option {option}=.{hint} Its options are {valid}.")
        for name, parameter in self.own.items():
            if parameter.default is parameter.empty and name not in options:
                raise GlmkitError(f"{self.name} needs the option {name}=.")

    def fit(self, call: ModelCall, options: Mapping[str, object]) -> Result:
        """Fit a call, with those of the options that are this model's own."""
        call.model = self.name
        own = {name: value for name, value in options.items() if name in self.own}
        if self.constrained and (given := own.pop(_CONSTRAINTS.name, None)) is not None:
            estimator = partial(self.estimator, **own)
            return with_borrowed_threads(partial(constrained, call, given, estimator, self.constrained))
        return with_borrowed_threads(lambda: self.estimator(call, **own))


MODELS: dict[str, Model] = {}


def plain_signature(parameters: Iterable[inspect.Parameter]) -> inspect.Signature:
    """Names and defaults alone, since `help` prints each type with its module's path. Editors read signatures.pyi."""
    return inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])


def specify(formula: object, data: object, options: Mapping[str, object]) -> ModelCall:
    """What a user's call asks for, with the caller's variables in scope."""
    several = isinstance(formula, list | tuple) and formula and all(isinstance(text, str) for text in formula)
    if not isinstance(formula, str) and not several:
        raise FormulaError(f"The formula comes first, as text such as 'y ~ x', not a {type(formula).__name__}.")
    shared = Options(**{name: value for name, value in options.items() if name in SHARED})  # type: ignore[arg-type]
    return ModelCall(formula, source_of(data), caller_scope(), shared, labels=_variable_labels(data))


def _variable_labels(data: object) -> dict[str, str]:
    """Those in a frame's `attrs["labels"]`. Stata and SPSS give an empty one to a variable that has none."""
    labels = data.attrs.get("labels") if isinstance(data, pd.DataFrame) else None
    pairs = labels.items() if isinstance(labels, Mapping) else ()
    return {str(name): str(label) for name, label in pairs if isinstance(label, str) and label.strip()}


class Registration(TypedDict, total=False):
    """The keywords of `register`."""

    name: str
    refuses: tuple[str, ...]
    route: Route | None
    details: type[Details]
    by_terms: bool
    constrained: Restate
    by_group: ByGroup


@overload
def register(estimator: Estimator, /, **keywords: Unpack[Registration]) -> Estimator: ...
@overload
def register(**keywords: Unpack[Registration]) -> Callable[[Estimator], Estimator]: ...
def register(estimator: Estimator | None = None, /, **keywords: Unpack[Registration]) -> Callable[..., object]:
    """Add a model: a function of a `ModelCall` and its own keyword options, which returns a `Result`.

    It becomes `gk.NAME`, `df.regress.NAME` and `model="NAME"`.

    name     by default, the function's
    refuses  the shared options that it cannot use
    route    which calls of `regress` should pick it
    details  the record of its own statistics and methods, for editors to complete
    by_terms whether `stepwise` can compare its fits with and without a term
    by_group a quicker way to the coefficients of many groups
    constrained  gives it constraints=, by saying what they change: `likelihood_restated` serves most likelihoods
    """
    if estimator is None:
        return lambda function: register(function, **keywords)
    name = keywords.pop("name", None) or estimator.__name__
    if not name.isidentifier() or name.startswith("_"):
        raise GlmkitError(f"{name!r} cannot be a model's name. Pass name=, with a plain identifier.")
    # A user's own model may be replaced, as happens whenever a notebook's cell runs again.
    if name in MODELS and MODELS[name].estimator.__module__.startswith("glmkit."):
        raise GlmkitError(f"{name} is one of glmkit's own models. Choose another name.")
    MODELS[name] = Model(name, estimator, **keywords)  # type: ignore[misc]
    return MODELS[name].function


def lookup(name: object) -> Model:
    """The model with this name, or with this function."""
    if isinstance(model := getattr(name, "model", None), Model):
        return model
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
