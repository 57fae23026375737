"""Whatever statsmodels has and this package lacks is refused by its name."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import NoReturn, ParamSpec, TypeVar

from glmkit.errors import GlmkitError, NotOffered, listing

P = ParamSpec("P")
T = TypeVar("T")


def only_these_arguments(method: Callable[P, T]) -> Callable[P, T]:
    """Makes any other argument of statsmodels' a GlmkitError that lists those that are translated."""
    signature = inspect.signature(method)

    @wraps(method)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            known = listing(f"{name}=" for name in signature.parameters if name != "self") or "no argument"
            raise GlmkitError(
                f"This call of {method.__name__} has no translation: {error}. It takes {known}."
            ) from None
        return method(*arguments, **keywords)

    return checked


class Translated:
    """An object that stands for one of statsmodels', with only some of its attributes."""

    def __getattr__(self, name: str) -> NoReturn:
        offered = [known for known in dir(self) if not known.startswith("_") and known != name]
        raise NotOffered(f"{name} has no translation here. This object has {listing(offered, most=len(offered))}.")
