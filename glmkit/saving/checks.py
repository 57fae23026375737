"""Checks that what a file holds is a model. A checksum shows only that the file is as its author wrote it."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glmkit.core.estimates import Estimates
from glmkit.data.parts import InMemory
from glmkit.design.rows import Part, Rows
from glmkit.errors import GlmkitError
from glmkit.inference import prediction

_annotations = cache(get_type_hints)


def check_types(tag: str, kind: type, attributes: Mapping[str, object]) -> None:
    """Raise unless each attribute of a record is what its class declares."""
    for name, value in attributes.items():
        if not _conforms(value, _annotations(kind)[name]):
            raise GlmkitError(f"the {name} of its {tag} has the wrong type")


def _conforms(value: object, annotation: Any) -> bool:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return any(_conforms(value, part) for part in parts)
    if kind is Literal:
        return value in parts
    if kind in (int, float):
        return isinstance(value, int | float)
    # Newer releases of numpy keep the alias as the origin.
    if kind is np.ndarray or kind is NDArray:
        return isinstance(value, np.ndarray) and value.dtype != object
    if kind in (tuple, list, Sequence):
        if not isinstance(value, tuple | list):
            return False
        expected = parts if kind is tuple and ... not in parts else parts[:1] * len(value)
        return len(value) == len(expected) and all(map(_conforms, value, expected))
    if kind is Mapping:
        return isinstance(value, Mapping) and all(all(map(_conforms, item, parts)) for item in value.items())
    # A protocol, such as that of a predictor, is tested by `try_prediction`.
    return kind is Any or getattr(kind, "_is_protocol", False) or isinstance(value, kind)


def check_shapes(estimates: Estimates) -> None:
    """Raise unless the arrays agree in size. numpy would broadcast some that do not."""
    design = estimates.design
    size = len(estimates.theta)
    by_column = [design.basis.shift, design.basis.null_vector, design.basis.aliases]
    matrices = [estimates.covariance, *estimates.one_way_covariances, estimates.unit_leverage]
    matrices += estimates.covariance_slopes
    agreements = [
        estimates.params.shape == estimates.expand(estimates.theta).shape == (len(estimates.coefficients),),
        all(matrix.shape == (size, size) for matrix in matrices if matrix is not None) or not estimates.has_covariance,
        len(estimates.one_way_covariances) in (0, 2),
        all(len(array) == design.info.width for array in by_column if array is not None),
        sum(subterm.width for subterm in design.info.subterms) == design.info.width,
    ]
    if not all(agreements):
        raise GlmkitError("its arrays do not agree in size")


def try_prediction(estimates: Estimates) -> None:
    """Predict two rows, which hold the first and the last level of each factor, and 1 for each number."""
    design = estimates.design
    values = {}
    infos = [design.info, *(named.info for named in design.designs.values())]
    for factor in (factor for info in infos for subterm in info.subterms for factor in subterm.factors):
        if len(set(design.regressors[factor.name].levels or ())) != factor.levels:
            raise GlmkitError(f"it gives {factor.name} two counts of levels")
        numbers = np.ones((2, factor.width)).squeeze()
        values[factor.name] = np.array([0, factor.levels - 1]) if factor.levels else numbers
    labels = dict.fromkeys(design.groups, np.zeros(2, np.intp))
    part = Part(pd.RangeIndex(2), values, dict.fromkeys(design.auxiliary, np.ones(2)), labels)
    rows = Rows(InMemory(part), design.info, design.basis, part.size, designs=design.designs)
    rows.collect(partial(prediction.point, estimates, "mean"), "load")
