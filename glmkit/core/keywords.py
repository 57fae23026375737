"""The error for an argument that a function does not take, with our spelling of what other packages call it."""

import functools
import inspect
from collections.abc import Callable
from typing import TypeVar, cast

from glmkit.errors import GlmkitError, did_you_mean, listing

F = TypeVar("F", bound=Callable[..., object])

# Options of Stata and R. The advice is given by a function that has the option beside it.
_FOREIGN = [
    ("dydx", "scale", "Write variables='x' for one slope, or leave it out for all."),
    ("eyex eydx dyex", "scale", "Write scale='{option}', with variables='x' for one variable."),
    ("slope method", "scale", "Write scale='eyex', 'eydx' or 'dyex'."),
    ("by within subpop", "scale", "Write over='g' for the rows of each level, or at={{'g': [1, 2]}} to set it."),
    ("dydx eyex eydx dyex", "by", "For slopes, write margins(variables='x'), with scale='eyex' for elasticities."),
    ("atmeans atmean", "over", "Write at='means'."),
    ("atexog newdata", "over", "Write at={{'x': 40}}."),
    ("post", "over", "The result has test() and cov_params() as it is."),
    ("pwcompare contrast", "over", "Write contrasts('g')."),
    ("predict expression type", "over", "They are of the predicted mean, and of every outcome if there are several."),
    ("mcompare method p_adjust correction", "adjust", "Write adjust='tukey', 'holm', 'bonferroni', 'sidak' or None."),
    ("ref reference base control", "against", "Write against='level'."),
    ("typ type ss_type sequential partial", "test", "Write kind=1, 2 or 3."),
    ("test_statistic method", "test", "Write test='wald' or test='lr'."),
    ("or_ odds irr rrr hr exp exponentiate", "eform", "Write eform=True."),
    ("eform or_ irr", "over", "For ratios, write tidy(eform=True) or lincom('a - b', eform=True)."),
    ("alpha conf_level ci cilevel", "level", "Write level=0.95."),
    ("vce robust cluster cov_type vcov", "level", "The errors are the fit's, so fit again with vce= or cluster=."),
]


def refuse_arguments(
    function: Callable[..., object], name: str, arguments: tuple[object, ...], options: dict[str, object]
) -> None:
    """Raise an error that lists the function's options, if it cannot take these arguments."""
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        parameters = [each for each in signature.parameters.values() if each.name not in ("self", "fit", "ax")]
        own = [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
        unnamed = [f"its {each.name} without a keyword" for each in parameters if each.kind is each.POSITIONAL_ONLY]
        hints = "".join(_advice(option, own) for option in options if option not in own)
        takes = listing([*unnamed, *(f"{option}=" for option in own)], most=len(parameters)) or "no options"
        raise GlmkitError(f"{name} takes {takes}: {error}.{hints}") from None


def _advice(option: str, own: list[str]) -> str:
    for theirs, ours, advice in _FOREIGN:
        if option in theirs.split() and ours in own:
            return " " + advice.format(option=option)
    return did_you_mean(option, own)


def checks_arguments(function: F) -> F:
    """Make a function for users raise that error, where Python would raise a TypeError."""

    @functools.wraps(function)
    def checked(*arguments: object, **options: object) -> object:
        try:
            return function(*arguments, **options)
        except TypeError:
            refuse_arguments(function, f"{function.__name__}()", arguments, options)
            raise

    return cast(F, checked)
