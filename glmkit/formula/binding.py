"""From Python code to our expression tree: each name becomes a column, a parameter or a value of the caller's."""

import ast
import copy
import inspect
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import Any, Protocol

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.errors import FormulaError, GlmkitError, did_you_mean, listing
from glmkit.formula import summaries
from glmkit.formula.contrasts import Declared
from glmkit.formula.expression import (
    Call,
    Column,
    Constant,
    Lag,
    Method,
    Node,
    Parameter,
    Unlearnt,
    contains,
    walk,
)
from glmkit.formula.operators import OPERATORS, listed
from glmkit.formula.scope import DEFAULTS, FUNCTIONS, Snippet
from glmkit.formula.text import unquote
from glmkit.formula.transforms import LEARNERS

_WINDOWS = tuple(Method(name) for name in ("groupby", "rolling", "expanding", "ewm"))


class Columns(Protocol):
    """The data, as far as binding needs it."""

    def has(self, name: str) -> bool:
        """Whether there is such a column."""

    def names(self) -> list[str]:
        """The names of all the columns."""

    def adopt(self, name: str, vector: Any) -> str:
        """Take a vector from outside as a column, and return the name that it goes by."""


@lru_cache(maxsize=1024)
def syntax_of(code: str) -> ast.expr:
    """The syntax tree of translated code."""
    try:
        tree = ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise FormulaError(
            f"Cannot read {unquote(code)[:200]!r}. Put a name with spaces or symbols in backticks, "
            "and an operator between terms."
        ) from None
    level: list[ast.AST] = [tree]
    for _ in range(limits.FORMULA_DEPTH):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise FormulaError(
        f"{unquote(code)[:60]}... nests more than {limits.FORMULA_DEPTH} deep. Compute it as a column first."
    )


@dataclass(frozen=True)
class Binder:
    """Resolves names: a parameter first, then a column, then the caller's variable, then a default."""

    columns: Columns
    scope: Mapping[str, Any]
    parameters: Collection[str] = field(default=())

    def variable(self, code: str) -> tuple[Node, Declared | None]:
        """The expression of one variable of a formula, and what `C()` declares about it."""
        syntax, declared = syntax_of(code), None
        if isinstance(syntax, ast.Name) and self.columns.has(name := unquote(code)):
            return Column(name), None
        try:
            while isinstance(syntax, ast.Call) and self._own_name(syntax.func) == "C" and syntax.args:
                options = {str(given.arg): self._value(given.value) for given in syntax.keywords}
                title = unquote(ast.unparse(syntax.args[0]))
                inner = Declared(title, *map(self._value, syntax.args[1:]), **options)
                syntax, declared = syntax.args[0], declared or inner
            node = self.bind(syntax)
        except GlmkitError:
            raise
        except Exception as error:
            raise FormulaError(f"Cannot evaluate {unquote(code)}: {error}") from error
        if isinstance(node, Constant) and isinstance(node.value, list | tuple | range):
            node = self._rows(syntax, Constant(pd.Series(node.value).to_numpy()))
        if not contains(node, Column):
            raise self._unknown(unquote(code))
        return node, declared

    def bind(self, syntax: ast.expr) -> Node:
        """The tree of an operand, in which a vector of the caller's is one more column."""
        return self._rows(syntax, self._bind(syntax))

    def _rows(self, syntax: ast.expr, node: Node) -> Node:
        vectors = np.ndarray | pd.Series | pd.Index | pd.DataFrame | pd.api.extensions.ExtensionArray
        if not isinstance(node, Constant) or not isinstance(node.value, vectors) or not node.value.ndim:
            return node
        name = unquote(ast.unparse(syntax))
        if node.value.ndim == 1:
            return Column(self.columns.adopt(name, node.value))
        frame = node.value if isinstance(node.value, pd.DataFrame) else None
        parts = np.asarray(node.value).T if frame is None else [column for _, column in frame.items()]
        columns = [Column(self.columns.adopt(f"{name}[{i}]", part)) for i, part in enumerate(parts)]
        return Call(np.column_stack, (Call(listed, tuple(columns)),))

    def _value(self, syntax: ast.expr) -> Any:
        """The value of an option, such as the levels of a factor, in which no name is a column."""
        return self._snippet(syntax, ())()

    def _bind(self, syntax: ast.expr) -> Node:
        match syntax:
            case ast.Constant(value):
                return Constant(value)
            case ast.Name(name):
                return self._name(unquote(name))
            case ast.Attribute(owner, name):
                if self.columns.has(dotted := unquote(ast.unparse(syntax))):
                    return Column(dotted)
                return self._attribute(owner, name)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return self._apply(OPERATORS[type(op)], self.bind(left), self.bind(right))
            case ast.UnaryOp(op, operand):
                return self._apply(OPERATORS[type(op)], self.bind(operand))
            case ast.BoolOp(op, values):
                return reduce(lambda a, b: self._apply(OPERATORS[type(op)], a, b), map(self.bind, values))
            case ast.Compare(left, ops, rights) if all(type(op) in OPERATORS for op in ops):
                tests = map(self._comparison, [left, *rights], ops, rights)
                return reduce(lambda a, b: self._apply(np.logical_and, a, b), tests)
            case ast.IfExp(test, body, orelse):
                return self._apply(np.where, self.bind(test), self.bind(body), self.bind(orelse))
            case ast.List(items) | ast.Tuple(items) if self._used_columns(syntax):
                return Call(listed, tuple(map(self.bind, items)))
            case ast.Subscript(owner, key):
                return self._apply(operator.getitem, self._bind(owner), self._bind(key))
            case ast.Slice(lower, upper, step):
                return Constant(slice(*(part and self._value(part) for part in (lower, upper, step))))
            case ast.Call(_, args, keywords) if all(k.arg for k in keywords) and not _starred(args):
                return self._call(syntax)
        used = self._used_columns(syntax)
        snippet = self._snippet(syntax, used)
        if used or isinstance(syntax, ast.Lambda):
            return Call(snippet, tuple(Column(unquote(name)) for name in used))
        return Constant(snippet())

    def _name(self, name: str) -> Node:
        if name in self.parameters:
            return Parameter(name)
        return Column(name) if self.columns.has(name) else Constant(self._lookup(name))

    def _lookup(self, name: str) -> Any:
        if name in self.scope:
            value = self.scope[name]
            # A result must not change when the caller later edits a list of knots.
            return copy.copy(value) if isinstance(value, list | dict | set | np.ndarray) else value
        if name in DEFAULTS:
            return DEFAULTS[name]
        raise self._unknown(name)

    def _unknown(self, name: str) -> FormulaError:
        names = self.columns.names()
        hint = did_you_mean(name, [*names, *self.parameters]) or f" The columns are {listing(map(repr, names))}."
        awkward = [column for column in names if name in column and not column.isidentifier()]
        backticks = f" Write such a name in backticks: `{awkward[0]}`." if awkward else ""
        return FormulaError(f"{name} is not a column of the data.{hint}{backticks}")

    def _attribute(self, owner: ast.expr, name: str) -> Node:
        if isinstance(owner, ast.Name) and owner.id == "np":
            return Constant(getattr(np, name))
        return self._apply(getattr, self._bind(owner), Constant(name))

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Node:
        if not isinstance(op, ast.In | ast.NotIn):
            return self._apply(OPERATORS[type(op)], self.bind(left), self.bind(right))
        member = self._apply(OPERATORS[type(op)], self.bind(left), self._bind(right))
        return member if isinstance(op, ast.In) else Call(np.logical_not, (member,))

    def _apply(self, function: Callable[..., Any], *operands: Node, keywords: tuple[str, ...] = ()) -> Node:
        """A call, worked out at once if nothing in it varies."""
        call = Call(function, operands, keywords)
        values = [operand.value for operand in operands if isinstance(operand, Constant)]
        if len(values) < len(operands):
            return call
        if function is np.power:
            values[0] = np.multiply(values[0], 1.0)
        with np.errstate(all="ignore"):
            result = call.apply(values)
        return Constant(result.item() if isinstance(result, np.number) else result)

    def _own_name(self, function: ast.expr) -> str:
        """The name of the function if it is one of ours, which no column or variable can hide."""
        name = ast.unparse(function) if isinstance(function, ast.Attribute) else getattr(function, "id", "")
        if name.startswith("patsy."):
            name = name.rpartition(".")[2]
        elif name in LEARNERS and _defined_in(self.scope, name):
            return ""
        return name if name in ("C", "I", "Q", "L", "D") or name in LEARNERS or name in FUNCTIONS else ""

    def _call(self, syntax: ast.Call) -> Node:
        own, callee = self._own_name(syntax.func), syntax.func
        keywords = tuple(str(keyword.arg) for keyword in syntax.keywords)
        options = [self._bind(keyword.value) for keyword in syntax.keywords]
        if own in ("C", "I", "Q", "L", "D"):
            return self._operator(own, syntax)
        if own in LEARNERS:
            variables = syntax.args if own == "te" else syntax.args[:1]
            operands = [*map(self.bind, variables), *map(self._bind, syntax.args[len(variables) :])]
            return Unlearnt(LEARNERS[own], (*operands, *options), keywords)
        if isinstance(callee, ast.Attribute) and not own:
            receiver = self._attribute_owner(callee)
            if not isinstance(receiver, Constant):
                operands = [receiver, *map(self._bind, syntax.args), *options]
                summary = summaries.METHODS.get(callee.attr)
                return _summary(summary, operands, keywords) or Call(Method(callee.attr), tuple(operands), keywords)
            function = getattr(receiver.value, callee.attr)
        else:
            function = FUNCTIONS[own] if own else self._function(callee)
        return self._function_call(function, [*map(self._bind, syntax.args), *options], keywords, syntax)

    def _attribute_owner(self, callee: ast.Attribute) -> Node:
        is_numpy = isinstance(callee.value, ast.Name) and callee.value.id == "np"
        return Constant(np) if is_numpy else self._bind(callee.value)

    def _function(self, callee: ast.expr) -> Any:
        if isinstance(callee, ast.Name):
            name = unquote(callee.id)
            if name not in self.scope and name not in DEFAULTS:
                hint = f" Did you mean np.{name}?" if hasattr(np, name) else did_you_mean(name, _CALLABLE)
                raise FormulaError(f"There is no function called {name}.{hint}")
        return self._value(callee)

    def _function_call(self, function: Any, operands: list[Node], keywords: tuple[str, ...], syntax: ast.Call) -> Node:
        if isinstance(function, np.ufunc) or function is np.where:
            operands = [*map(self._rows, syntax.args, operands), *operands[len(syntax.args) :]]
        if isinstance(function, np.ufunc) and (len(operands) != function.nin or keywords):
            # numpy would take one more argument as the place to write its result.
            raise FormulaError(f"{unquote(ast.unparse(syntax.func))} takes {function.nin} argument(s), by position.")
        summary = next((learn for known, learn in summaries.FUNCTIONS.items() if known is function), None)
        return _summary(summary, operands, keywords) or self._apply(function, *operands, keywords=keywords)

    def _operator(self, name: str, syntax: ast.Call) -> Node:
        written = unquote(ast.unparse(syntax))
        extras = [*syntax.args[1:], *(given.value for given in syntax.keywords if given.arg == "k")]
        if name == "C" and syntax.args:
            raise FormulaError(f"{written} must be the outermost call of its term, as in C(L(g)).")
        allowed = int(name in "LD")
        if not syntax.args or len(extras) > allowed or len(syntax.args + syntax.keywords) > 1 + len(extras):
            raise FormulaError(f"Cannot read {written}. Write {name}(x){f' or {name}(x, k)' * allowed}.")
        if name == "Q":
            return self._rows(syntax, self._name(str(self._value(syntax.args[0]))))
        operand = self.bind(syntax.args[0])
        if name == "I":
            return operand
        steps: Any = self._value(extras[0]) if extras else 1
        if not isinstance(steps, int | np.integer) or abs(int(steps)) > 2**31 or not contains(operand, Column):
            raise FormulaError(f"{written} needs a column and a whole number of periods, as in {name}(x, 2).")
        lag = Lag(operand, int(steps))
        return lag if name == "L" else Call(np.subtract, (operand, lag))

    def _used_columns(self, syntax: ast.expr) -> tuple[str, ...]:
        return tuple(name for name in _free_names(syntax) if self.columns.has(unquote(name)))

    def _snippet(self, syntax: ast.expr, columns: tuple[str, ...]) -> Snippet:
        others = [name for name in _free_names(syntax) if name not in columns]
        names = {name: FUNCTIONS.get(name) or self._lookup(unquote(name)) for name in others}
        return Snippet.capture(ast.unparse(syntax), columns, names)


_CALLABLE = ["C", "I", "L", "D", *LEARNERS, *FUNCTIONS]


def _starred(arguments: list[ast.expr]) -> bool:
    return any(isinstance(argument, ast.Starred) for argument in arguments)


def _defined_in(scope: Mapping[str, Any], name: str) -> bool:
    """Whether the caller wrote a function of this name, as against importing one."""
    function = scope.get(name)
    return inspect.isfunction(function) and function.__globals__.get("__name__") == scope.get("__name__")


def _free_names(syntax: ast.expr) -> list[str]:
    nodes = list(ast.walk(syntax))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return list(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node.id not in bound))


def _summary(learn: Callable[..., Any] | None, operands: list[Node], keywords: tuple[str, ...]) -> Node | None:
    """The call as a summary to freeze, if it is the plain summary of one whole variable."""
    if learn is None or not operands or not contains(operands[0], Column) or set(keywords) - {"ddof", "q"}:
        return None
    calls = [node.function for node in walk(operands[0]) if isinstance(node, Call)]
    partial = any(function in (*_WINDOWS, operator.getitem, listed) for function in calls)
    if partial or not all(isinstance(option, Constant) for option in operands[1:]):
        return None
    return Unlearnt(learn, tuple(operands), keywords, summary=True)
