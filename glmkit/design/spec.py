"""All that is needed to make a model's design again from other data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from glmkit.data.column_types import conformed
from glmkit.data.labels import Labels, refuse_unknown, stripped
from glmkit.data.model_frame import AUXILIARY, read
from glmkit.data.parts import Parts
from glmkit.data.sources import Source
from glmkit.data.tables import Table, TimeSpec, Variable
from glmkit.design.basis import Basis
from glmkit.design.info import DesignInfo
from glmkit.design.rows import Part, Rows
from glmkit.formula.expression import Lag, columns_of, contains

# The roles that every linear predictor and every link understands.
_OFFSETS = {"offset": "{}", "exposure": "log({})"}
_UNITS = ("trials", "exposure")


@dataclass(frozen=True)
class DesignSpec:
    """The variables with all that they learnt, the columns made from them, and the basis of the fit.

    `auxiliary` are the model's own extra variables by role, such as "offset". Weights and clusters are not among them.
    The fit used the `weights` times `weight_scale`. Only a prediction interval needs them.
    `types` says what each column held, as `column_types` writes it.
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

    @property
    def predictors(self) -> dict[str, Variable]:
        """The variables that a prediction needs, under their keys."""
        return {**self.regressors, **{AUXILIARY + role: variable for role, variable in self.auxiliary.items()}}

    @property
    def explanatory(self) -> dict[str, Variable]:
        """Those of the predictors whose effects the model estimates."""
        given = [AUXILIARY + role for role in (*_OFFSETS, *_UNITS)]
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

    def suited_to(self, source: Source) -> "DesignSpec":
        """The design of some new data. Without the column of trials, a prediction is for one trial."""
        kept = {
            role: variable
            for role, variable in self.auxiliary.items()
            if role != "trials" or all(map(source.has, columns_used([variable])))
        }
        return replace(self, auxiliary=kept)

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
        parts = tables.map(partial(_part, self.predictors))
        # Counting partitioned rows would take a pass, and only the choice of block size depends on it.
        size = parts.reduce(lambda part: part.size) if parts.in_memory else 1 << 40
        return Rows(parts, self.info, self.basis, size)


def columns_used(variables: Iterable[Variable]) -> list[str]:
    """The columns that these variables read, each once."""
    return list(dict.fromkeys(name for variable in variables for name in columns_of(variable.expression)))


def _part(variables: Mapping[str, Variable], table: Table) -> Part:
    frame = read(variables, table)
    for key, variable in variables.items():
        if isinstance(labels := frame.data[key], Labels):
            present = labels.present(frame.used)
            refuse_unknown(present if variable.declared else stripped(present), variable.levels or [], variable.name)
    return frame.part(variables)
