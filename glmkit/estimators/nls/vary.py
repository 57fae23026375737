"""What `vary=` asks for: the groups of each parameter, and the name of each of its values."""

from collections.abc import Hashable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.core.call import ModelCall
from glmkit.data.model_frame import AUXILIARY
from glmkit.design.groups import Grouping
from glmkit.design.sample import Sample
from glmkit.design.spec import DesignSpec
from glmkit.errors import DataError, GlmkitError, did_you_mean, listing, real_number
from glmkit.report.captions import level_text
from glmkit.solvers.nonlinear.curve import Curve
from glmkit.solvers.nonlinear.varying import VaryingCurve


def read_vary(call: ModelCall, vary: object, names: tuple[str, ...]) -> tuple[tuple[str, ...], dict[str, object]]:
    """The role of each parameter's groups, which is "" if it is shared, and the columns of each role."""
    by_parameter = vary if isinstance(vary, Mapping) else {} if vary is None else dict.fromkeys(names, vary)
    roles: dict[Hashable, str] = {}
    own, groups = dict.fromkeys(names, ""), dict[str, object]()
    for name, given in by_parameter.items():
        if name not in names:
            raise GlmkitError(f"vary= names {name}, but the curve has {listing(names)}.{did_you_mean(name, names)}")
        columns = _columns(call, given, names)
        key = tuple(each if isinstance(each, str) else id(each) for each in columns)
        own[name] = roles.setdefault(key, f"vary{len(roles)}")
        if own[name] not in groups:
            groups[own[name]] = tuple(call.group_column("vary", each) for each in columns)
    return tuple(own.values()), groups


def _columns(call: ModelCall, given: object, names: tuple[str, ...]) -> list[object]:
    """One column, or several whose combinations are the groups."""
    if isinstance(given, str) and not call.source.has(given):
        given = [part.strip() for part in given.split(":")]
    columns = [given]
    if isinstance(given, list | tuple) and 0 < len(given) <= limits.FACTORS_IN_A_TERM:
        columns = list(given)
    for each in columns:
        if (
            each is None
            or isinstance(each, bool)
            or (isinstance(each, str) and each in names and not call.source.has(each))
        ):
            raise GlmkitError(
                f"vary= takes the column of the groups, as in vary={{{names[0]!r}: 'group'}}, not {each!r}."
            )
    return columns


def varying_curve(curve: Curve, roles: tuple[str, ...], sample: Sample) -> VaryingCurve:
    """The curve with a value of each parameter for each of its groups, in the order of their levels."""
    ranks = {role: _ranks(role, grouping, sample) for role, grouping in sample.groups.items()}
    positions, count = [], 0
    for role in roles:
        positions.append(count + ranks.get(role, np.zeros(1, np.intp)))
        count += len(positions[-1])
    if count > limits.COLUMNS:
        raise DataError(f"vary= gives {count:,} parameters, and the limit is {limits.COLUMNS:,}. Use fewer groups.")
    return VaryingCurve(curve.tree, curve.names, curve.logged, roles=roles, positions=tuple(positions))


def _ranks(role: str, grouping: Grouping, sample: Sample) -> Positions:
    """Each group's place, by the order of the categories or else of the labels."""
    keys = []
    for depth, key in enumerate(grouping.keyed(role)):
        labels, categories = grouping.levels.get_level_values(depth), sample.summary.labels[key].categories
        places = pd.factorize(labels.astype(str), sort=True)[0]
        with suppress(TypeError):
            places = (
                pd.factorize(labels, sort=True)[0] if categories is None else pd.Index(categories).get_indexer(labels)
            )
        keys.append(places)
    return np.argsort(np.lexsort(keys[::-1]))


def value_names(curve: VaryingCurve, groups: Mapping[str, Grouping]) -> tuple[str, ...]:
    """The name of each entry of theta, such as Vm[treated]."""
    names = np.empty(len(curve.owners), object)
    labels = {role: [label_of(level) for level in grouping.levels] for role, grouping in groups.items()}
    for name, role, positions in zip(curve.names, curve.roles, curve.positions, strict=True):
        names[positions] = [f"{name}[{label}]" for label in labels[role]] if role else name
    if len(set(names)) < len(names):
        twice = pd.Index(names)[pd.Index(names).duplicated()][0]
        raise DataError(f"Two groups would both be called {twice}. Give the labels one type, as with astype(str).")
    return tuple(names)


def label_of(level: object) -> str:
    """A group as its parameters name it."""
    return ":".join(map(level_text, level if isinstance(level, tuple) else (level,)))


def starting_values(start: Array, by_group: Mapping[str, object], names: tuple[str, ...]) -> Array:
    """The start of each entry of theta, with those that are given for one group."""
    start = start.copy()
    for name, value in by_group.items():
        if name not in names:
            raise GlmkitError(f"start= names {name}, but the curve has {listing(names)}.{did_you_mean(name, names)}")
        start[names.index(name)] = real_number(f"The start of {name}", value)
    return start


def curves_of(curve: VaryingCurve, design: DesignSpec) -> tuple[pd.DataFrame, Positions]:
    """The levels of each curve, with a column for each variable of the groups, and the `places` of its parameters.

    Groupings that have no variable in common are crossed.
    """
    cells = pd.DataFrame(index=[0])
    codes: dict[str, Positions] = {}
    for role, positions in dict(zip(curve.roles, curve.positions, strict=True)).items():
        if role:
            order, grouping = np.argsort(positions), design.groups[role]
            levels = grouping.levels[order].to_frame(index=False)
            levels.columns = pd.Index([each.name for each in grouping.variables])
            common = cells.columns.intersection(levels.columns).tolist()
            levels[AUXILIARY + role] = order
            cells = cells.merge(levels, on=common) if common else cells.merge(levels, how="cross")
    for role in design.groups:
        codes[role] = cells.pop(AUXILIARY + role).to_numpy()
    return cells, curve.places(codes, len(cells))
