"""Which methods suit which fits. A method states its requirements once: they give its refusal, and `dir(fit)`."""

import functools
import inspect
from collections.abc import Callable
from typing import Generic, TypeVar, cast, overload

from glmkit.core.keywords import refuse_arguments
from glmkit.errors import GlmkitError, NotOffered, flag
from glmkit.results.fit import NO_ROWS, Fit

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])

Requirement = Callable[[Fit], str | None]
"""Gives the reason that a fit does not meet it. There, {name} is replaced by the method, {model} by the model."""


def has_rows(fit: Fit) -> str | None:
    return None if fit.known_sample else NO_ROWS


def has_covariance(fit: Fit) -> str | None:
    if fit.estimates.has_covariance:
        return None
    return (
        "{name} needs standard errors, and this {model} fit has none, since its coefficients are biased by an unknown "
        "amount. Use params and predict(), or fit ols for inference."
    )


def has_curvature(fit: Fit) -> str | None:
    reason = "{name} needs the second derivatives of the criterion, and this {model} model's has none."
    return None if fit.estimates.spec.curvature else reason


def has_one_mean(fit: Fit) -> str | None:
    reason = "{name} needs one mean in each row, and this {model} model has several. Use predict() or means(at=...)."
    return reason if fit.estimates.spec.outcomes else None


def check(fit: Fit, name: str, *requirements: Requirement) -> None:
    """Raise unless the fit meets the requirements of what is called `name`."""
    if reason := _refusal(fit, name, requirements):
        raise NotOffered(reason.replace("{name}", name).replace("{model}", fit.estimates.model))


def _refusal(fit: Fit, name: str, requirements: tuple[Requirement, ...]) -> str | None:
    reason = fit.estimates.spec.refusals.get(name.removesuffix("()"))
    for requirement in requirements:
        reason = reason or requirement(fit)
    return reason


def is_offered(member: object, name: str, fit: Fit) -> bool:
    """Whether a member of a class is for users, and suits this fit."""
    requirements = getattr(member, "requirements", None)
    return requirements is not None and not _refusal(fit, name, requirements)


def requires(*requirements: Requirement) -> Callable[[F], F]:
    """Mark a function of a fit as a method for users. It refuses an unsuited fit, and arguments that it lacks."""

    def mark(function: F) -> F:
        name = f"{function.__name__}()"
        parameters = inspect.signature(function).parameters
        flags = [option for option, parameter in parameters.items() if isinstance(parameter.default, bool)]

        @functools.wraps(function)
        def method(*arguments: object, **options: object) -> object:
            check(next(each for each in arguments if isinstance(each, Fit)), name, *requirements)
            given = dict(zip(parameters, arguments, strict=False)) | options if flags else {}
            for option in given.keys() & flags:
                flag(option, given[option])
            try:
                return function(*arguments, **options)
            except TypeError:
                refuse_arguments(function, name, arguments, options)
                raise

        vars(method)["requirements"] = requirements
        return cast(F, method)

    return mark


class Attribute(Generic[T]):
    """A function of a fit that users read as an attribute. Its errors are also AttributeErrors, as `hasattr` needs."""

    def __init__(self, function: Callable[..., T], requirements: tuple[Requirement, ...]) -> None:
        self.function = function
        self.requirements = requirements
        self.__doc__ = function.__doc__

    def value(self, *owners: object) -> T:
        """The function of the fit, or of a model's details and the fit."""
        try:
            check(cast(Fit, owners[-1]), self.function.__name__, *self.requirements)
            return self.function(*owners)
        except GlmkitError as error:
            raise NotOffered(*error.args) from None

    @overload
    def __get__(self, fit: None, owner: type) -> "Attribute[T]": ...
    @overload
    def __get__(self, fit: object, owner: type) -> T: ...
    def __get__(self, fit: object, owner: type) -> "T | Attribute[T]":
        return self if fit is None else self.value(fit)


def attribute(*requirements: Requirement) -> Callable[[Callable[..., T]], Attribute[T]]:
    """Mark a function of a fit as an attribute for users."""
    return lambda function: Attribute(function, requirements)
