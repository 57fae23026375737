"""From Python code to our expression tree: each name becomes a column, a parameter or a value of the caller's."""

import ast
import copy
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from types import ModuleType
from typing import Any, Protocol

import numpy as np
import pandas as pd

from glmkit.errors import FormulaError, GlmkitError, counted, did_you_mean, shortened
from glmkit.formula.contrasts import Declared
from glmkit.formula.expression import Call, Column, Constant, Lag, Method, Node, Parameter, StatefulCall, contains
from glmkit.formula.hints import absent, habit
from glmkit.formula.operators import BITWISE, OPERATORS, listed
from glmkit.formula.scope import DEFAULTS, FUNCTIONS, USUAL, Snippet, is_callers_own
from glmkit.formula.summaries import as_summary
from glmkit.formula.syntax import free_names, syntax_of
from glmkit.formula.text import backticked, unquote
from glmkit.formula.transforms import LEARNERS, Stateful, categories

_OPERATORS = ("C", "I", "Q", "L", "D")
_CALLABLE = ["C", "I", "L", "D", *LEARNERS, *FUNCTIONS, *USUAL]
_ARRAYS = (np.ndarray, pd.Series, pd.Index, pd.DataFrame, pd.api.extensions.ExtensionArray)
# Syntax trees are cached, so a repeated fit asks for the code of the same nodes.
_code = lru_cache(maxsize=1024)(ast.unparse)


class Columns(Protocol):
    """The data, as far as binding needs it."""

    def has(self, name: str) -> bool:
        """Whether there is such a column."""

    def names(self) -> list[str]:
        """The names of all the columns."""

    def adopt(self, name: str, vector: Any) -> str:
        """Take a vector from outside as a column, and return its name."""


@dataclass(frozen=True)
class Binder:
    """Resolves names: a parameter first, then a column, then the caller's variable, then a default."""

    columns: Columns
    scope: Mapping[str, object]
    parameters: Collection[str] = ()

    def variable(self, code: str) -> tuple[Node, Declared | None]:
        """The expression of one variable of a formula, and what `C()` declares about it."""
        syntax = syntax_of(code)
        declared = None
        if isinstance(syntax, ast.BinOp) and isinstance(syntax.op, ast.BitOr):
            raise FormulaError(
                f"A formula cannot hold {unquote(code)}. Fixed effects follow all the terms, as in "
                f'"y ~ x | {backticked(_code(syntax.right))}". For "or", write I({backticked(code)}).'
            )
        try:
            while isinstance(syntax, ast.Call) and self._own_name(syntax.func) == "C" and syntax.args:
                options = {str(given.arg): self._value(given.value) for given in syntax.keywords}
                inner = Declared.of(_code(syntax.args[0]), *map(self._value, syntax.args[1:]), **options)
                declared = declared or inner
                syntax = syntax.args[0]
            node = self.bind(syntax)
        except Exception as error:
            advice = habit(code)
            if not isinstance(error, GlmkitError):
                raise FormulaError(f"Cannot evaluate {shortened(unquote(code))}: {error}.{advice}") from error
            if not advice:
                raise
            # The advice replaces any guess at a misspelling.
            raise FormulaError(re.split(" Did you mean| The columns are", str(error))[0] + advice) from error
        if not contains(node, Column):
            raise self._unknown(unquote(code))
        return node, declared

    def bind(self, syntax: ast.expr) -> Node:
        """The tree of an operand, in which a vector of the caller's is one more column."""
        node = self._bind(syntax)
        if isinstance(syntax, ast.Name) and isinstance(node, Constant) and callable(node.value):
            raise self._unknown(unquote(syntax.id))
        return self._as_columns(syntax, node)

    def _as_columns(self, syntax: ast.expr, node: Node) -> Node:
        if isinstance(node, Constant) and isinstance(node.value, list | tuple | range):
            node = Constant(np.array(node.value) if np.ndim(node.value) > 1 else pd.Series(node.value).to_numpy())
        if not isinstance(node, Constant) or not isinstance(node.value, _ARRAYS) or not node.value.ndim:
            return node
        name = unquote(_code(syntax))
        if node.value.ndim == 1:
            return Column(self.columns.adopt(name, node.value))
        table = node.value
        parts = [column for _, column in table.items()] if isinstance(table, pd.DataFrame) else np.asarray(table).T
        columns = [Column(self.columns.adopt(f"{name}[{i}]", part)) for i, part in enumerate(parts)]
        return Call(np.column_stack, (Call(listed, tuple(columns)),))

    def _value(self, syntax: ast.expr) -> object:
        """The value of an option, such as the levels of a factor, in which no name is a column."""
        if misplaced := [name for name in self._used_columns(syntax) if not self._knows(unquote(name))]:
            raise FormulaError(f"{unquote(misplaced[0])} is a column, where one fixed value is needed.")
        return self._snippet(syntax, ())()

    def _option(self, syntax: ast.expr) -> Node:
        """An argument that need not vary by row. With no column in it, it is plain Python, like `[1] + [2]`."""
        if isinstance(syntax, ast.Constant | ast.Name | ast.Lambda) or any(map(self._varies, ast.walk(syntax))):
            return self._bind(syntax)
        return Constant(self._value(syntax))

    def _varies(self, syntax: ast.AST) -> bool:
        if isinstance(syntax, ast.Call):
            return self._own_name(syntax.func) in (*_OPERATORS, *LEARNERS)
        name = unquote(_code(syntax)) if isinstance(syntax, ast.Name | ast.Attribute) else None
        return name is not None and (name in self.parameters or self.columns.has(name))

    def _bind(self, syntax: ast.expr) -> Node:
        match syntax:
            case ast.Constant(value):
                return Constant(value)
            case ast.Name(name):
                return self._name(unquote(name))
            case ast.Attribute(_, name):
                if self.columns.has(dotted := unquote(_code(syntax))):
                    return Column(dotted)
                node = self._owner(syntax)
                return self._apply(getattr, _in_its_categories(node) if name == "cat" else node, Constant(name))
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                operands = self.bind(left), self.bind(right)
                mask = type(op) in BITWISE and any(isinstance(o, Constant) and type(o.value) is int for o in operands)
                return self._apply((BITWISE if mask else OPERATORS)[type(op)], *operands)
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
                return self._apply(operator.getitem, self._bind(owner), self._key(key))
            case ast.Call(_, args, keywords) if all(k.arg for k in keywords) and ast.Starred not in map(type, args):
                return self._call(syntax)
        used = self._used_columns(syntax)
        snippet = self._snippet(syntax, used)
        if used or isinstance(syntax, ast.Lambda):
            return Call(snippet, tuple(Column(unquote(name)) for name in used))
        return Constant(snippet())

    def _key(self, key: ast.expr) -> Node:
        if isinstance(key, ast.Tuple):
            return self._apply(tuple, self._apply(listed, *map(self._key, key.elts)))
        if isinstance(key, ast.Slice):
            return Constant(slice(*(part and self._value(part) for part in (key.lower, key.upper, key.step))))
        return self._option(key)

    def _knows(self, name: str) -> bool:
        return name in self.scope or name in DEFAULTS

    def _name(self, name: str) -> Node:
        if name in self.parameters:
            return Parameter(name)
        return Column(name) if self.columns.has(name) else Constant(self._lookup(name))

    def _lookup(self, name: str) -> object:
        if name in self.scope:
            value = self.scope[name]
            # A result must not change when the caller later edits a list of knots.
            return copy.copy(value) if isinstance(value, list | dict | set | np.ndarray | pd.Series) else value
        if name in DEFAULTS:
            return DEFAULTS[name]
        raise self._unknown(name)

    def _unknown(self, name: str) -> FormulaError:
        hint = absent(name, self.columns.names(), self.parameters)
        return FormulaError(f"{shortened(name)} is not a column of the data.{hint}")

    def _owner(self, attribute: ast.Attribute) -> Node:
        """What stands before the dot. `np` is always numpy."""
        return Constant(np) if _code(attribute.value) == "np" else self._bind(attribute.value)

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Node:
        if not isinstance(op, ast.In | ast.NotIn):
            operands = [self.bind(left), self.bind(right)]
            labelled = any(isinstance(side, Constant) and isinstance(side.value, str) for side in operands)
            ranks = labelled and not isinstance(op, ast.Eq | ast.NotEq)
            return self._apply(OPERATORS[type(op)], *(map(_in_its_categories, operands) if ranks else operands))
        member = self._apply(OPERATORS[type(op)], self.bind(left), self._option(right))
        return member if isinstance(op, ast.In) else Call(np.logical_not, (member,))

    def _apply(self, function: Callable[..., object], *operands: Node, keywords: tuple[str, ...] = ()) -> Node:
        """A call, evaluated at once if nothing in it varies."""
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
        """The name of the function if it is one of ours, which only a function of the caller's can hide."""
        name = _code(function) if isinstance(function, ast.Attribute) else getattr(function, "id", "")
        if name.startswith("patsy."):
            name = name.rpartition(".")[2]
        elif name not in _OPERATORS and is_callers_own(self.scope.get(name)):
            return ""
        return name if name in _OPERATORS or name in LEARNERS or name in FUNCTIONS else ""

    def _call(self, syntax: ast.Call) -> Node:
        callee = syntax.func
        own = self._own_name(callee)
        if own in _OPERATORS:
            return self._operator(own, syntax)
        if own in LEARNERS:
            return self._learner(own, syntax)
        if not isinstance(callee, ast.Attribute) or own:
            return self._function_call(FUNCTIONS[own] if own else self._function(callee), syntax)
        receiver = self._owner(callee)
        if isinstance(receiver, Constant):
            return self._function_call(getattr(receiver.value, callee.attr), syntax)
        operands, keywords = self._arguments(syntax, self._option, 0)
        return as_summary(Call(Method(callee.attr), (receiver, *operands), keywords))

    def _arguments(
        self, call: ast.Call, bind: Callable[[ast.expr], Node], leading: int
    ) -> tuple[tuple[Node, ...], tuple[str, ...]]:
        """A call's operands and keywords. The `leading` arguments go through `bind`, and the rest are options."""
        options = [*call.args[leading:], *(keyword.value for keyword in call.keywords)]
        operands = (*map(bind, call.args[:leading]), *map(self._option, options))
        return operands, tuple(str(keyword.arg) for keyword in call.keywords)

    def _learner(self, name: str, call: ast.Call) -> Node:
        operands, keywords = self._arguments(call, self.bind, len(call.args) if name == "te" else 1)
        varying = [i for i, operand in enumerate(operands) if not isinstance(operand, Constant)]
        if varying != list(range(max(len(call.args), 1) if name == "te" else 1)):
            raise FormulaError(f"{unquote(_code(call))} needs a column first, and fixed values as its options.")
        return StatefulCall(LEARNERS[name], operands, keywords)

    def _function(self, callee: ast.expr) -> Any:
        if isinstance(callee, ast.Name):
            name = unquote(callee.id)
            # A function of `math` does not replace ours, since it takes no columns.
            theirs = self.scope.get(name)
            if name in USUAL and (not callable(theirs) or getattr(theirs, "__module__", "") == "math"):
                return USUAL[name]
            if not self._knows(name):
                hint = f" Did you mean np.{name}?" if hasattr(np, name) else did_you_mean(name, _CALLABLE)
                raise FormulaError(f"There is no function called {name}.{hint}")
        return self._value(callee)

    def _function_call(self, function: Callable[..., object], call: ast.Call) -> Node:
        if isinstance(transform := getattr(function, "__patsy_stateful_transform__", None), type):
            if transform.__module__.startswith("patsy."):
                return self._learner(transform.__name__.lower(), call)
            return StatefulCall(Stateful(transform), *self._arguments(call, self.bind, 1))
        if len(call.args) > 1 and not call.keywords and (function is max or function is min):
            pick = np.maximum if function is max else np.minimum
            return reduce(lambda a, b: self._apply(pick, a, b), map(self.bind, call.args))
        bases = [*call.args[1:], *(given.value for given in call.keywords if given.arg == "base")]
        if function is np.log and len(bases) == 1 and len(call.args) + len(call.keywords) == 2:
            return self._apply(np.divide, *(self._apply(np.log, self.bind(part)) for part in (call.args[0], *bases)))
        if function is int and any(map(self._varies, ast.walk(call))):
            function = np.trunc
        if isinstance(function, np.ufunc) and (len(call.args) != function.nin or call.keywords):
            # numpy would take one more argument as the place to write its result.
            raise FormulaError(f"{unquote(_code(call.func))} takes {counted(function.nin, 'argument')}.")
        if isinstance(function, np.ufunc) or function is np.where:
            operands, keywords = self._arguments(call, self.bind, len(call.args))
            return self._apply(function, *operands, keywords=keywords)
        operands, keywords = self._arguments(call, self._bind, 1)
        return as_summary(self._apply(function, *operands, keywords=keywords))

    def _operator(self, name: str, syntax: ast.Call) -> Node:
        written = unquote(_code(syntax))
        extras = [*syntax.args[1:], *(given.value for given in syntax.keywords if given.arg == "k")]
        if name == "C" and syntax.args:
            raise FormulaError(f"{written} must be the outermost call of its term, as in C(L(g)).")
        allowed = 1 if name in ("L", "D") else 0
        if not syntax.args or len(extras) > allowed or len(syntax.args + syntax.keywords) > 1 + len(extras):
            if name == "I" and syntax.keywords:
                raise FormulaError(f"Cannot read {written}. To compare, write == in place of =.")
            forms = f"{name}(x) or {name}(x, k)" if allowed else f"{name}(x)"
            raise FormulaError(f"Cannot read {written}. Write {forms}.")
        if name == "Q":
            return self._as_columns(syntax, self._name(str(self._value(syntax.args[0]))))
        operand = self.bind(syntax.args[0])
        if name == "I":
            return operand
        steps = self._value(extras[0]) if extras else 1
        if not isinstance(steps, int | np.integer) or abs(int(steps)) > 2**31 or not contains(operand, Column):
            raise FormulaError(f"{written} needs a column and a whole number of periods, as in {name}(x, 2).")
        lag = Lag(operand, int(steps))
        return lag if name == "L" else Call(np.subtract, (operand, lag))

    def _used_columns(self, syntax: ast.expr) -> tuple[str, ...]:
        return tuple(name for name in free_names(syntax) if self.columns.has(unquote(name)))

    def _snippet(self, syntax: ast.expr, columns: tuple[str, ...]) -> Snippet:
        others = [name for name in free_names(syntax) if name not in columns]
        ours = FUNCTIONS.keys() - {name for name in others if is_callers_own(self.scope.get(name))}
        names = {name: FUNCTIONS[name] if name in ours else self._lookup(unquote(name)) for name in others}
        modules = {name: value.__name__ for name, value in names.items() if isinstance(value, ModuleType)}
        return Snippet(_code(syntax), columns, {name: names[name] for name in names.keys() - modules}, modules)


def _in_its_categories(node: Node) -> Node:
    return StatefulCall(categories, (node,)) if contains(node, Column) else node
