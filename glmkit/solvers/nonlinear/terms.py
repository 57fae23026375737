"""The terms of a curve that are written alike, and so may be able to change places."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple, TypeVar

from glmkit.formula.expression import Call, Column, Node, Parameter, children, contains, walk
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.features import SUMS, Feature, origin, shape, waves

F = TypeVar("F", bound=Feature)

# Of more terms than this, only neighbours are paired.
_FEW_TERMS = 6


class Term(NamedTuple):
    """The parameters of one of several like terms, and the one by which it is sorted.

    It is `whole` if it has a linear parameter, and is then more than a part that unlike terms share.
    """

    positions: tuple[int, ...]
    key: int
    whole: bool


def like_terms(curve: Curve) -> list[tuple[Term, Term]]:
    """The pairs of subtrees that are the same but for their parameters, such as exp(-k x) and exp(-r x)."""
    nonlinear = set(range(len(curve.names))) - set(curve.linear.tolist())
    if len(nonlinear) < 2:
        return []
    alike = defaultdict[Hashable, dict[tuple[int, ...], Node]](dict)
    for node in filter(_is_term, walk(curve.tree)):
        positions = tuple(curve.names.index(leaf.name) for leaf in walk(node) if isinstance(leaf, Parameter))
        alike[shape(node)].setdefault(positions, node)
    if all(len(terms) == 1 for terms in alike.values()):
        return []
    rates = [curve.names.index(wave.name) for wave in waves(curve)]
    pairs: dict[frozenset[int], tuple[Term, Term]] = {}
    # A whole term comes before its parts, which then add nothing.
    for terms in alike.values():
        for first, second in combinations(terms, 2) if len(terms) <= _FEW_TERMS else pairwise(terms):
            swaps = {i: j for i, j in zip(first, second, strict=True) if i != j}
            moved = frozenset([*swaps, *swaps.values()])
            places = [curve.names.index(place.name) for node in walk(terms[first]) if (place := origin(node))]
            keys = [j for j in (*rates, *places, *first) if j in swaps and j in nonlinear]
            if keys and len(moved) == 2 * len(swaps) and not any(moved <= seen for seen in pairs):
                key, whole = keys[0], not moved <= nonlinear
                pairs[moved] = Term(tuple(swaps), key, whole), Term(tuple(swaps.values()), swaps[key], whole)
    return list(pairs.values())


def unlike_pairs(curve: Curve, features: Sequence[F]) -> list[tuple[F, F]]:
    """The pairs of peaks, or of waves, on one axis that are not written alike, such as a Gaussian and a Lorentzian."""
    if not 1 < len(features) <= _FEW_TERMS:
        return []
    keys = [{curve.names[a.key], curve.names[b.key]} for a, b in like_terms(curve) if a.whole]
    return [
        (one, other)
        for one, other in combinations(features, 2)
        if type(one) is type(other) and shape(one.axis) == shape(other.axis) and {one.name, other.name} not in keys
    ]


def _is_term(node: Node) -> bool:
    """Whether a node varies with both data and parameters, and is not a sum of two that do."""

    def varies(node: Node) -> bool:
        return contains(node, Column) and contains(node, Parameter)

    return isinstance(node, Call) and varies(node) and not (node.function in SUMS and all(map(varies, children(node))))
