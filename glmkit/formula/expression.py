"""The tree of an expression over columns.

Whatever looks across rows is a node of its own: `Lag`, or `StatefulCall` until it has learnt from the sample. All the
rest works row by row, which is what lets one tree serve fitting, prediction, margins, saving and partitioned data.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

Function: TypeAlias = Callable[..., object]


@dataclass(frozen=True)
class Column:
    """A column of the data."""

    name: str


@dataclass(frozen=True, eq=False)
class Constant:
    """A literal, a variable of the caller's, or something learnt from the sample."""

    value: Any


@dataclass(frozen=True)
class Parameter:
    """An unknown of a nonlinear model."""

    name: str


@dataclass(frozen=True)
class Lag:
    """The operand, `steps` periods earlier."""

    operand: "Node"
    steps: int


@dataclass(frozen=True)
class Call:
    """A function or operator. The last `len(keywords)` operands are passed by those names."""

    function: Callable[..., Any]
    operands: tuple["Node", ...]
    keywords: tuple[str, ...] = ()

    def apply(self, values: Sequence[object]) -> Any:
        """The function's result for these values of the operands."""
        split = len(values) - len(self.keywords)
        return self.function(*values[:split], **dict(zip(self.keywords, values[split:], strict=True)))


@dataclass(frozen=True)
class StatefulCall(Call):
    """A transform or summary, such as `bs(x, 4)` or `x.mean()`, whose function learns from the sample."""

    summary: bool = False


Node: TypeAlias = Column | Constant | Parameter | Lag | Call


@dataclass(frozen=True)
class Method:
    """Calls a method of its first argument."""

    name: str

    def __call__(self, receiver: object, /, *args: object, **kwargs: object) -> object:
        return getattr(receiver, self.name)(*args, **kwargs)


def children(node: Node) -> tuple[Node, ...]:
    """The operands of a node."""
    if isinstance(node, Call):
        return node.operands
    return (node.operand,) if isinstance(node, Lag) else ()


def walk(node: Node) -> Iterator[Node]:
    """The node and everything under it."""
    yield node
    for child in children(node):
        yield from walk(child)


def contains(node: Node, kind: type) -> bool:
    """Whether the tree has a node of this kind."""
    if isinstance(node, (Column, Constant)):
        return isinstance(node, kind)
    return isinstance(node, kind) or any(contains(child, kind) for child in children(node))


def columns_of(node: Node) -> list[str]:
    """The names of the columns that the tree reads, each once."""
    if isinstance(node, Column):
        return [node.name]
    return list(dict.fromkeys(leaf.name for leaf in walk(node) if isinstance(leaf, Column)))


def rewrite(node: Node, change: Callable[[Node], Node]) -> Node:
    """The tree with `change` applied to each node, from the leaves up."""
    if isinstance(node, Call):
        node = replace(node, operands=tuple(rewrite(operand, change) for operand in node.operands))
    elif isinstance(node, Lag):
        node = Lag(rewrite(node.operand, change), node.steps)
    return change(node)


def function_name(function: Function) -> str:
    """The last part of the name by which a function or method is called."""
    return function.name if isinstance(function, Method) else getattr(function, "__name__", "")
