"""All that is needed to make a model's design again from other data."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from glmkit.data.column_types import conformed
from glmkit.data.labels import Labels, refuse_unknown, stripped
from glmkit.data.model_frame import AUXILIARY, read
from glmkit.data.parts import Parts
from glmkit.data.sources import Source
from glmkit.data.tables import Table, TimeSpec, Variable
from glmkit.design.basis import Basis
from glmkit.design.builder import NamedDesign
from glmkit.design.groups import Grouping
from glmkit.design.info import DesignInfo
from glmkit.design.projection import EFFECT
from glmkit.design.rows import Part, Rows
from glmkit.errors import DataError
from glmkit.formula.expression import Lag, columns_of, contains

# The roles that every linear predictor and every link understands.
_OFFSETS = {"offset": "{}", "exposure": "log({})"}
_UNITS = ("trials", "exposure")
_LIMITS = ("lower", "upper")


@dataclass(frozen=True)
class DesignSpec:
    """The variables with all that they learnt, the columns made from them, and the basis of the fit.

    `auxiliary` are the model's own extra variables by role, such as "offset". Weights and clusters are not among them.
    The fit used the `weights` times `weight_scale`. Only a prediction interval needs them.
    `types` says what each column held, as `column_types` writes it. The `regressors` are the variables of the main
    design and of the named `designs`. Those designs and the `groups` are the ones that a prediction needs.
    """

    response: Variable
    regressors: Mapping[str, Variable]
    auxiliary: Mapping[str, Variable]
    time_spec: TimeSpec
    info: DesignInfo
    basis: Basis
    weights: Variable | None = None
    weight_scale: float = 1.0
    types: Mapping[str, str] = field(default_factory=dict)
    designs: Mapping[str, NamedDesign] = field(default_factory=dict)
    groups: Mapping[str, Grouping] = field(default_factory=dict)

    @property
    def predictors(self) -> dict[str, Variable]:
        """The variables that a prediction needs, under their keys."""
        return {**self.regressors, **keyed(self.auxiliary), **self._group_variables}

    @property
    def _group_variables(self) -> dict[str, Variable]:
        return {key: each for role, grouping in self.groups.items() for key, each in grouping.keyed(role).items()}

    @property
    def explanatory(self) -> dict[str, Variable]:
        """Those of the predictors whose effects the model estimates."""
        given = [AUXILIARY + role for role in (*_OFFSETS, *_UNITS, *_LIMITS)] + list(self._group_variables)
        given += [AUXILIARY + role for role in self.auxiliary if role.startswith(EFFECT)]
        return {key: variable for key, variable in self.predictors.items() if key not in given}

    @property
    def offsets(self) -> dict[str, str]:
        """The terms whose coefficient is 1, as text, by their role."""
        return {
            role: text.format(self.auxiliary[role].name) for role, text in _OFFSETS.items() if role in self.auxiliary
        }

    @property
    def units(self) -> list[Variable]:
        """The variables to which the mean is proportional. A probability or a rate is the mean where they are 1."""
        return [self.auxiliary[role] for role in _UNITS if role in self.auxiliary]

    def of_equation(self, equation: Hashable) -> "DesignSpec":
        """The spec with an equation's columns as its main ones. An equation has any design that has its name."""
        named = self.designs.get(equation) if isinstance(equation, str) else None
        return self if named is None else replace(self, info=named.info, basis=named.basis)

    def fitted_to(self, rows: Rows) -> "DesignSpec":
        """The spec with the columns and the bases that a fit ended with."""
        designs = {name: rows.designs[name] for name in self.designs}
        return replace(self, info=rows.info, basis=rows.basis, designs=designs)

    def without(self, names: Collection[str]) -> "DesignSpec":
        """The spec without some named designs, groups or auxiliary columns, and the variables that only they use."""
        designs = {name: design for name, design in self.designs.items() if name not in names}
        unused = {variable for design in self.designs.values() for variable in design.info.variables}
        unused = unused.difference(self.info.variables, *(design.info.variables for design in designs.values()))
        return replace(
            self,
            regressors={name: variable for name, variable in self.regressors.items() if name not in unused},
            auxiliary={role: variable for role, variable in self.auxiliary.items() if role not in names},
            designs=designs,
            groups={role: grouping for role, grouping in self.groups.items() if role not in names},
        )

    def suited_to(self, source: Source) -> "DesignSpec":
        """The design of some new data. Without the column of trials, a prediction is for one trial."""
        trials = self.auxiliary.get("trials")
        return self.without(["trials"]) if trials and not all(map(source.has, columns_used([trials]))) else self

    @property
    def has_lags(self) -> bool:
        return any(contains(variable.expression, Lag) for variable in self.predictors.values())

    def tables(self, source: Source) -> Parts[Table]:
        """The columns of new data that a prediction needs."""
        time_spec = self.time_spec if self.has_lags else TimeSpec()
        names = columns_used([*self.predictors.values(), *time_spec.variables])
        source.require(names)
        tables = source.tables(names, time_spec, None, {})
        if self.has_lags:
            tables.only("a lag")
        return tables.map(partial(conformed, self.types))

    def rows(self, tables: Parts[Table]) -> Rows:
        """The design of other data, in the rows where nothing that it needs is missing."""
        parts = tables.map(self._part)
        # Counting partitioned rows would take a pass, and only the choice of block size depends on it.
        size = parts.reduce(lambda part: part.size) if parts.in_memory else 1 << 40
        return self.rows_of(parts, size)

    def rows_of(self, parts: Parts[Part], size: int) -> Rows:
        """The rows of parts that hold all of the predictors."""
        for role, grouping in self.groups.items():
            parts = parts.map(partial(grouping.coded, role))
        return Rows(parts, self.info, self.basis, size, designs=self.designs)

    def _part(self, table: Table) -> Part:
        variables = self.predictors
        frame = read(variables, table)
        for key, variable in variables.items():
            if variable.kind != "group" and isinstance(labels := frame.data[key], Labels):
                present = labels.present(frame.used)
                present = present if variable.declared else stripped(present)
                refuse_unknown(present, variable.levels or [], variable.name)
        part = frame.part(variables)
        for role, grouping in self.groups.items():
            if not grouping.allows_new:
                is_new = grouping.coded(role, part).labels[role] < 0
                frame.refuse(is_new, f"{grouping.title} has a level that the fit did not have", "Leave those rows out.")
                continue
            for key, variable in grouping.keyed(role).items():
                if isinstance(labels := frame.data[key], Labels):
                    _refuse_other_type(labels.present(frame.used), variable)
        return part


def _refuse_other_type(labels: Iterable[object], variable: Variable) -> None:
    """Text for numbers, or the reverse, would make every level a new one."""
    given, fitted = ({isinstance(label, str) for label in each} for each in (labels, variable.levels or []))
    if given and given.isdisjoint(fitted):
        fault = (
            "text in the new data, but not in the fit" if True in given else "text in the fit, but not in the new data"
        )
        raise DataError(f"{variable.name} holds {fault}, so no level would be known. Convert it with .astype().")


def keyed(auxiliary: Mapping[str, Variable]) -> dict[str, Variable]:
    """Variables that are given by role, under their keys in a model frame."""
    return {AUXILIARY + role: variable for role, variable in auxiliary.items()}


def columns_used(variables: Iterable[Variable]) -> list[str]:
    """The columns that these variables read, each once."""
    return list(dict.fromkeys(name for variable in variables for name in columns_of(variable.expression)))
