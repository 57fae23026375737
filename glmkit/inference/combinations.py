"""Functions of the coefficients, read from text such as "GDP / (1 - L(CS))".

A coefficient's name may look like code, so names are found first and only what is left is parsed, as arithmetic.
Nothing in the text is run. Derivatives come from a complex step, which is exact to rounding.
"""

import ast
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.errors import FormulaError, GlmkitError, did_you_mean, listing
from glmkit.formula.operators import OPERATORS
from glmkit.formula.syntax import syntax_of
from glmkit.formula.text import quote, unquote

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.USub, ast.UAdd)
_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    **{f.__name__: f for f in (np.exp, np.expm1, np.log, np.log10, np.log2, np.log1p, np.sqrt)},
    **{f.__name__: f for f in (np.sin, np.cos, np.tan, np.arctan, np.tanh)},
    "ln": np.log,
    "abs": lambda x: x * np.sign(np.real(x)),
    "invlogit": lambda x: 1 / (1 + np.exp(-x)),
    "normal": special.ndtr,
}
_STEP = 2.0**-200


class Combination(NamedTuple):
    """A function's value at the estimates and its gradient in the reported coefficients.

    If it is linear, `constant` is its value where they are all 0.
    """

    text: str
    value: float
    gradient: Array
    constant: float | None


@dataclass(frozen=True)
class Coefficients:
    """The coefficients of a fit, by the names that a user may call them."""

    estimates: Estimates

    @cached_property
    def labels(self) -> list[str]:
        """With several equations they are spelt as in Stata: [equation]column."""
        ancillary = [f"/{each.name}" for each in self.estimates.ancillary]
        return [each.label for each in self.estimates.coefficients] + ancillary

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """The positions of the coefficients that each spelling names: one, or one in each equation."""
        positions: dict[str, list[int]] = {}
        for i, coefficient in enumerate(self.estimates.coefficients):
            for spelling in {coefficient.label, coefficient.term}:
                positions.setdefault(spelling, []).append(i)
        for i, parameter in enumerate(self.estimates.ancillary, len(self.estimates.params)):
            # A column may have the same name, and then the parameter needs Stata's slash.
            positions |= {f"/{parameter.name}": [i], parameter.name: positions.get(parameter.name, [i])}
        return {re.sub(r"(^|\])Intercept$", r"\1_cons", name): at for name, at in positions.items()} | positions

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """The positions of each term's coefficients."""
        design = self.estimates.design
        by_term: dict[str, dict[int, None]] = {}
        for info in [design.info, *(named.info for named in design.designs.values())]:
            for term, columns in info.terms.items():
                positions = (i for column in columns for i in self.columns.get(info.names[column], []))
                by_term.setdefault(term, {}).update(dict.fromkeys(positions))
        return {term: list(positions) for term, positions in by_term.items() if positions}

    def named(self, text: str) -> list[int] | None:
        """The coefficients that the whole text names, if it names a term or a column."""
        groups = self.columns | self.terms
        if positions := groups.get(text.strip()):
            return positions
        if self._is_arithmetic(text):
            return None
        if "." in text and _bare(text) in self._stata_spellings:
            return self.columns.get(self._stata_spellings[_bare(text)])
        return {_loose(name): positions for name, positions in groups.items()}.get(_loose(text))

    @cached_property
    def _stata_spellings(self) -> dict[str, str]:
        """The name for each of Stata's spellings. Every negative level is listed, to keep its sign."""
        spellings = {
            f"{level:g}.{variable.title}": f"{variable.name}[{level:g}]"
            for variable in self.estimates.design.regressors.values()
            for level in variable.levels or ()
            if isinstance(level, int | float) and level < 0
        }
        spellings |= {spelling: name for name in self.columns for spelling in _in_stata(name)}
        return {_bare(spelling): name for spelling, name in spellings.items()}

    def _is_arithmetic(self, text: str) -> bool:
        """Whether the text is operators between numbers and other coefficients, even if a column has that name."""
        operands = [re.sub(r"^`(.*)`$", r"\1", part.strip()) for part in re.split(r"[-+*/^]+", text)]
        named = [operand in self.columns for operand in operands if not re.fullmatch(r"[\d.]*", operand)]
        return len(operands) > 1 and any(named) and all(named)

    def each(self, positions: Sequence[int]) -> list[Combination]:
        """Those of these coefficients that were estimated, each by itself."""
        params = self.estimates.values
        estimated = [i for i in positions if not np.isnan(params[i])]
        return [Combination(self.labels[i], params[i], np.eye(1, len(params), i)[0], 0.0) for i in estimated]

    def combination(self, text: str) -> Combination:
        """The one function that the text spells."""
        tree = self._parsed(text)
        if isinstance(tree, ast.Compare | ast.Tuple):
            raise FormulaError(f"{text!r} must be one expression, such as 'a - b'. For equations, use test().")
        first, *others = self._evaluated(tree, text)
        if others:
            example = self.labels[first.gradient.argmax()]
            raise FormulaError(f"{text!r} could be in any equation. Name one, as in {example}.")
        return first

    def hypotheses(self, text: str) -> list[tuple[str, Combination]]:
        """Each equation in "a = b = 0, C(g)" as it should be shown, with the function that it sets to 0."""
        stated = []
        for clause in (each for part in _split(text, ",") for each in self._listed(part)):
            if positions := self.named(clause):
                stated += [(f"{each.text} = 0", each) for each in self.each(positions)]
                continue
            tree = self._parsed(clause)
            sides = [tree.left, *tree.comparators] if isinstance(tree, ast.Compare) else [tree, ast.Constant(0)]
            if isinstance(tree, ast.Compare) and not all(isinstance(op, ast.Eq) for op in tree.ops):
                raise FormulaError(f"{clause!r} is not an equation. For a one-sided test, halve lincom()'s p-value.")
            # "a = b = 0" reads best as "a = 0" and "b = 0".
            for side in sides[:-1]:
                shown = f"{unquote(ast.unparse(side))} = {unquote(ast.unparse(sides[-1]))}"
                functions = self._evaluated(ast.BinOp(side, ast.Sub(), sides[-1]), clause)
                for k, function in enumerate(functions, 1):
                    stated.append((f"{shown} in equation {k}" if len(functions) > 1 else shown, function))
        return stated

    def _listed(self, clause: str) -> list[str]:
        """The parts of Stata's "a b c" or "(a = b) (c = 0)". Any other clause is whole."""
        parts = _split(clause, " ")
        if len(parts) < 2 or self.named(clause):
            return [clause]
        if not all(part[0] + part[-1] == "()" or self.named(part) for part in parts):
            return [clause]
        if any(part[0] == "-" and self.named(part[1:]) for part in parts[1:]):
            raise FormulaError(
                f"{clause!r} may be a list or a difference. Write {', '.join(parts)!r} for the list, "
                "or put a space after the minus sign."
            )
        return parts

    def _parsed(self, text: str) -> ast.expr:
        if not isinstance(text, str):
            raise FormulaError(f"Give the coefficients as text, such as 'a - b', not {text!r}.")
        code = self._with_names_quoted(text)
        if "#" in code:
            # Python would take the rest for a comment.
            raise FormulaError(f"The product in {text!r} is not a coefficient. They are {listing(self.labels)}.")
        try:
            return syntax_of(re.sub(r"(?<![<>!=])=(?!=)", "==", code.replace("^", "**").strip()))
        except FormulaError as error:
            raise FormulaError(f"{error} The coefficients are {listing(self.labels)}.") from None

    def _with_names_quoted(self, text: str) -> str:
        """The text with an identifier in place of each name of a coefficient."""
        spelt = dict(self._stata_spellings) if {"#", "."} & set(text) else {}
        spelt |= {_bare(name): name for name in self.columns if not re.fullmatch(r"[\d.]+", name)}
        if "^" not in "".join(spelt):
            text = text.replace("^", "**")
        present = sorted((name for name in spelt if name in _bare(text)), key=len, reverse=True)
        if any(name.startswith("-") for name in present):
            # After an operand, a minus subtracts. The space keeps it from being read as the sign of a level.
            text = re.sub(r"(?<=[\w)\]}`])(?<!\de)\s*-(?=\d)", " - ", text)
        names = "|".join(map(_pattern, present)) or "(?!)"
        pattern = rf"(?<![\w.`])(?:_b\[({names})\]|\{{({names})\}}|(?P<bare>{names})(?![\w(`]))|`([^`]*)`"

        def quoted(match: re.Match[str]) -> str:
            written = match[match.lastindex or 0]
            name = written if written in self.columns else spelt.get(_bare(written), written)
            if match["bare"] and self._is_arithmetic(written):
                if written != name:
                    return re.sub(r"[^-+*/^]+", lambda operand: self._with_names_quoted(operand[0]), written)
                raise FormulaError(
                    f"{name} may be a column or arithmetic. Write `{name}`, or each operand in backticks."
                )
            if match["bare"] and written.startswith("-") and _bare(written[1:]) in spelt and _may_negate(match):
                raise FormulaError(
                    f"In {text!r}, {written} may be a negative level or a subtraction. "
                    f"Write ({written}) for the level, or - {written[1:]} to subtract."
                )
            return quote(name)

        return re.sub(pattern, quoted, text)

    def _evaluated(self, tree: ast.expr, text: str) -> list[Combination]:
        """The function, once for each equation if its names leave that open."""
        used = {name: self._positions(name) for name in _names(tree)}
        if not used:
            raise FormulaError(f"{text!r} names no coefficient. They are {listing(self.labels)}.")
        count = max(map(len, used.values()))
        return [self._at(tree, text, {name: at[k % len(at)] for name, at in used.items()}) for k in range(count)]

    def _positions(self, name: str) -> list[int]:
        if name not in self.columns:
            if positions := self.named(name):
                choices = listing((self.labels[i] for i in positions), last="or")
                raise FormulaError(f"{name} is a term. Name one of {choices}.")
            hint = did_you_mean(name, self.columns) or f" They are {listing(self.labels)}."
            raise FormulaError(f"{name} is not a coefficient of the model.{hint}")
        if np.isnan(self.estimates.values[self.columns[name]]).any():
            raise GlmkitError(f"{name} was omitted from the fit, so it has no estimate. Leave it out.")
        return self.columns[name]

    def _at(self, tree: ast.expr, text: str, positions: Mapping[str, int]) -> Combination:
        params, at = self.estimates.values, list(positions.values())
        stepped = params[at, None] + 1j * _STEP * np.eye(len(at))
        gradient = np.zeros(len(params))
        with np.errstate(all="ignore"):
            value = float(_value(tree, dict(zip(positions, params[at], strict=True))))
            np.add.at(gradient, at, _value(tree, dict(zip(positions, stepped, strict=True))).imag / _STEP)
        if not np.isfinite([value, *gradient]).all():
            raise GlmkitError(f"{text} has no value or no slope at the estimates. Check its logs, roots and divisors.")
        constant = float(_value(tree, dict.fromkeys(positions, 0.0))) if _is_linear(tree) else None
        return Combination(text, value, gradient, constant)


def _bare(text: str) -> str:
    """The text without backticks, and with spaces only between words."""
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(text.replace("`", "").split()))


def _pattern(name: str) -> str:
    """Spaces and backticks beside symbols do not matter, so I(x**2) finds I(x ** 2). A sign must touch its level."""
    sign, rest = ("-", name[1:]) if name.startswith("-") else ("", name)
    return sign + r"[\s`]*".join(r"\s" if token == " " else re.escape(token) for token in re.findall(r"\w+|.", rest))


def _may_negate(match: re.Match[str]) -> bool:
    """Whether a name with a minus opens some arithmetic in which no later level has a sign."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    return bool(re.search(r"(^|[(=])\s*$", before) and re.match(r"\s*[-+*/]+\s*[^-\s]", after))


def _in_stata(name: str) -> list[str]:
    """How Stata, and so the table, may spell a column: 2.rank#c.gpa for C(rank)[T.2]:gpa."""
    equation, column = name.partition("]")[::2] if name.startswith("[") else ("", name)
    choices = []
    for part in _split(column, ":"):
        level = re.fullmatch(r"(.+?)\[(?:T\.)?(.+?)(?:\.0)?\]", part)
        choices.append([f"{level[2]}.{_loose(level[1])[0]}"] if level else [f"c.{part}", part])
    orders = itertools.permutations(choices) if len(choices) <= 3 else [[each[:1] for each in choices]]
    spellings = ("#".join(parts) for order in orders for parts in itertools.product(*order))
    return [f"{equation}]{each}" if equation else each for each in spellings if each != column]


@lru_cache(maxsize=1024)
def _loose(name: str) -> tuple[str, ...]:
    """A term without its spaces, the order of its variables, or the C(), i. or c. that marks a variable's kind."""
    parts = _bare(name).replace("^", "**").replace("#", ":").split(":")
    return tuple(sorted(re.sub(r"^C\(([^,()]+)(,.*)?\)$|^[ic]\.(\w+)$", r"\1\3", part) for part in parts))


def _split(text: str, separator: str) -> list[str]:
    """The text split at the separators that no bracket or backtick encloses."""
    clauses, depth = [""], 0
    for token in re.findall(r"`[^`]*`|\[T\.[(\[][^()\[\]]*[)\]]\]|.", text, re.DOTALL):
        depth += (token in "([") - (token in ")]")
        if token == separator and not depth:
            clauses.append("")
        else:
            clauses[-1] += token
    return [clause.strip() for clause in clauses if clause.strip()]


def _function(call: ast.Call) -> Any:
    return _FUNCTIONS.get(ast.unparse(call.func).removeprefix("np."))


def _operands(node: ast.expr) -> list[ast.expr] | None:
    """What an arithmetic node works on, or None for any other node."""
    match node:
        case ast.Constant(int() | float()):
            return []
        case ast.BinOp(left, op, right) if isinstance(op, _ARITHMETIC):
            return [left, right]
        case ast.UnaryOp(op, operand) if isinstance(op, _ARITHMETIC):
            return [operand]
        case ast.Call(_, [operand], []) if _function(node):
            return [operand]
    return None


def _name(node: ast.expr) -> str:
    return unquote(ast.unparse(node))


def _names(node: ast.expr) -> list[str]:
    """Whatever is not arithmetic, and so must name a coefficient."""
    operands = _operands(node)
    return [_name(node)] if operands is None else [name for operand in operands for name in _names(operand)]


def _value(node: ast.expr, values: Mapping[str, Any]) -> Any:
    if (operands := _operands(node)) is None:
        return values[_name(node)]
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
        function = _function(node) if isinstance(node, ast.Call) else OPERATORS[type(node.op)]
        return function(*(_value(operand, values) for operand in operands))
    return float(ast.literal_eval(node))


def _is_linear(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return _is_linear(left) and _is_linear(right)
        case ast.BinOp(left, ast.Mult() | ast.Div(), right) if not _names(right):
            return _is_linear(left)
        case ast.BinOp(left, ast.Mult(), right) if not _names(left):
            return _is_linear(right)
        case ast.UnaryOp(_, operand):
            return _is_linear(operand)
    return _operands(node) is None or not _names(node)
