"""A formula's response and terms, from patsy's parse of its text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from tokenize import TokenError
from typing import Any

from patsy import EvalFactor, PatsyError
from patsy.parse_formula import parse_formula

from glmkit.errors import FormulaError, shortened
from glmkit.formula.expansion import Dot, expand, written
from glmkit.formula.expansion import Term as Term
from glmkit.formula.hints import lookalike
from glmkit.formula.text import translate, unquote


@dataclass(frozen=True)
class Formula:
    """The code of the response, and the terms in the order written."""

    response: str
    terms: tuple[Term, ...]

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The code of each variable on the right, once."""
        return tuple(dict.fromkeys(code for term in self.terms for code in term))

    @cached_property
    def named_terms(self) -> tuple[tuple[str, ...], ...]:
        """The terms, with each variable under the name that users see."""
        return tuple(tuple(map(unquote, term)) for term in self.terms)


@lru_cache(maxsize=256)
def parse(text: str, others: tuple[str, ...] = (), spared: tuple[str, ...] = ()) -> Formula:
    """Read a formula, in which `.` stands for the columns `others`, and leaves out those that are `spared`.

    >>> parse("y ~ a * b - 1")
    Formula(response='y', terms=(('a',), ('b',), ('a', 'b')))
    """
    response, right = sides_of(text)
    with _reading(text):
        return Formula(response, expand(right, Dot(others, spared)))


@lru_cache(maxsize=256)
def sides_of(text: str) -> tuple[str, Any]:
    """The code of the response, and patsy's tree of the right side."""
    with _reading(text):
        tree = parse_formula(translate(text))
        if tree.type != "~" or len(tree.args) != 2:
            raise FormulaError(f"{shortened(text)!r} has no response. Write it as in 'y ~ x + z'.{lookalike(text)}")
        response, right = tree.args
        if response.type == "~":
            raise PatsyError("it has a second ~", tree.token)
        if response.type != "PYTHON_EXPR":
            raise FormulaError(f"The response must be one variable. For arithmetic, write I({written(response)}).")
        return EvalFactor(response.token.extra).code, right


@contextmanager
def _reading(text: str) -> Iterator[None]:
    try:
        yield
    except (PatsyError, SyntaxError, TokenError, AssertionError, UnicodeError) as error:
        raise FormulaError(_unreadable(text, error)) from None


def _unreadable(text: str, error: Exception) -> str:
    message = f"Cannot read the formula {shortened(text)!r}"
    if not isinstance(error, PatsyError) or error.origin is None:
        return f"{message}. Check its brackets and quotes, and put awkward names in backticks."
    code, start, end = error.origin.code, error.origin.start, error.origin.end
    marks = " " * len(unquote(code[:start])) + "^" * len(unquote(code[start:end]))
    return (
        f"{message}: {error.message}\n    {unquote(code)}\n    {marks}\n"
        "Arithmetic goes inside I(), and awkward names in backticks."
    )
