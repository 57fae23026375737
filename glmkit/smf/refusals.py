"""Whatever statsmodels has and this package lacks is refused by its name."""

import inspect
from collections.abc import Callable
from functools import wraps

from glmkit.core.keywords import refuse_arguments
from glmkit.errors import NotOffered, listing


def _checked(method: Callable[..., object]) -> Callable[..., object]:
    @wraps(method)
    def checked(*arguments: object, **options: object) -> object:
        try:
            return method(*arguments, **options)
        except TypeError:
            refuse_arguments(method, f"This call has no translation. {method.__name__}()", arguments, options)
            raise

    return checked


class Translated:
    """The counterpart of one of statsmodels' objects, with only some of its attributes and of its methods' options."""

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(cls, name, _checked(method))

    def __getattr__(self, name: str) -> object:
        offered = [known for known in dir(self) if not known.startswith("_") and known != name]
        raise NotOffered(f"{name} has no translation here. This object has {listing(offered, most=len(offered))}.")
