"""A Dask frame as a source of tables, one for each partition."""

import operator
import re
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any

from glmkit.data.partitioned.parts import Partitioned
from glmkit.data.partitioned.passes import Passes
from glmkit.data.parts import Parts
from glmkit.data.sources import Source, query_variables, table_of
from glmkit.data.tables import Table, TimeSpec
from glmkit.errors import DataError

_METHOD = re.compile(r"(?<!\.str)(?<!\.dt)\.(\w+)\s*\(")
_ROW_WISE = ("abs", "between", "clip", "fillna", "isin", "isna", "isnull", "notna", "notnull", "round")


class DaskSource(Source):
    """Vectors given beside the frame are Dask Series, which become its columns."""

    def _index_names(self) -> list[Hashable]:
        return [self.data.index.name, "index"]

    def holds_numbers(self, name: str) -> bool:
        return name in self._keys and self.data[self._keys[name]].dtype.kind in "fiu"

    def _is_column(self, name: str, vector: object) -> bool:
        return bool(getattr(vector, "_name", None) == self.data[self._keys[name]]._name)

    def tables(
        self, names: Iterable[str], time_spec: TimeSpec, subset: object, scope: Mapping[str, object]
    ) -> Parts[Table]:
        keys = {name: self._keys.get(name, name) for name in names}
        vectors = dict(self.adopted)
        if subset is not None and not isinstance(subset, str):
            vectors["subset*"] = subset
            subset = "`subset*`"
        if methods := [name for name in _METHOD.findall(subset or "") if name not in _ROW_WISE]:
            raise DataError(
                f"In subset=, {methods[0]}() would see one partition at a time. Give a Dask Series, "
                "as in subset=frame.x > frame.x.mean()."
            )
        for name, vector in vectors.items():
            if not hasattr(vector, "npartitions"):
                raise DataError(
                    f"{name.rstrip('*')} is a {type(vector).__name__}, which cannot be matched with the partitions "
                    "of a Dask frame. Make it a column of the frame, or give a Dask Series."
                )
        used = [key for key in dict.fromkeys([*keys.values(), *self._queried(subset)]) if key in self._keys.values()]
        frame = _selected(self.data, used or self._column_keys()[:1], vectors)
        # Only what the query names is sent to the workers, since the caller's scope may hold anything.
        variables = query_variables(subset or "", scope)
        return Partitioned(Passes(frame), partial(table_of, keys, time_spec, subset, variables, {}, {}))


def _selected(frame: Any, keys: list[Hashable], vectors: Mapping[str, Any]) -> object:
    """Some columns of a Dask frame, which then reads no others from its files, with the vectors beside them."""
    if not any(type(step).__name__ == "Categorize" for step in frame.expr.walk()):
        return frame[keys].assign(**vectors)
    # Dask's optimiser fails when it moves a selection of columns past `categorize`, so each is hidden from it.
    selected = frame.map_partitions(operator.itemgetter(keys), meta=frame._meta[keys], enforce_metadata=False)
    return selected.assign(**{name: vector.optimize() for name, vector in vectors.items()})
