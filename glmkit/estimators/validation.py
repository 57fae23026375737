"""The folds of a call's cross-validation, which keep a cluster= together and respect time=."""

from dataclasses import dataclass

import numpy as np

from glmkit import limits
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.design.groups import Grouping
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, whole_number
from glmkit.solvers.folds import Folds, clustered_folds, crossed, forward_folds, key_direction, random_folds

_PURPOSE = "time="


@dataclass(frozen=True)
class Validation:
    """The `folds` of the `rows`, how many observations they predict, and the `method` in words."""

    rows: Rows
    folds: Folds
    predicted_rows: float
    method: str


@dataclass(frozen=True)
class FoldOptions:
    """How many folds were asked for, and the seed of a random split."""

    count: int
    seed: int

    @classmethod
    def of(cls, folds: int | None, seed: int | None) -> "FoldOptions":
        count = whole_number("folds", 10 if folds is None else folds, least=2)
        return cls(count, whole_number("seed", 0 if seed is None else seed, least=0))

    def split(self, sample: Sample, rows: Rows, means: Array, spreads: Array) -> Validation:
        """The `rows` end with the response. `means` and `spreads` are those of their columns but any intercept."""
        if sample.nobs < 3:
            raise DataError("Cross-validation needs at least 3 rows. Give a number in place of 'cv'.")
        if len(sample.clusters) > 1:
            raise GlmkitError("Cross-validation keeps one kind of cluster together. Give cluster= one column.")
        direction = key_direction(means, spreads, rows.info.has_intercept, self.seed)
        if sample.design.time_spec.time:
            return self._forward(sample, rows, direction)
        if sample.clusters:
            folds = self._clustered(sample, rows, direction, self.count)
            whole = f" of whole clusters in {sample.clusters[0].title}"
        else:
            folds = random_folds(rows, direction, sample.counts_weights, _within_limit(self.count, sample.nobs))
            whole = ""
        method = f"{len(folds.training)}-fold cross-validation{whole} with seed {self.seed}"
        return Validation(rows, folds, sample.nobs, method)

    def _clustered(self, sample: Sample, rows: Rows, direction: Array, count: int) -> Folds:
        way = Grouping((sample.clusters[0],))
        if way.size < 2:
            raise DataError(f"{way.title} has only one cluster in the sample. Cluster on something finer.")
        return clustered_folds(rows, direction, way.size, _within_limit(count, way.size))

    def _forward(self, sample: Sample, rows: Rows, direction: Array) -> Validation:
        """The periods are cut into one more stretch than there are folds, as in scikit-learn's TimeSeriesSplit."""
        time = sample.design.time_spec.time
        assert time is not None
        periods = sample.tables.only(_PURPOSE).timeline.periods[rows.parts.only(_PURPOSE).positions]
        distinct, ranks = np.unique(periods, return_inverse=True)
        if len(distinct) < 2:
            raise DataError(f"{time.title} has one period in the sample, so none can be predicted from an earlier.")
        count = _within_limit(self.count, len(distinct) - 1)
        stretches = np.maximum(count - (len(distinct) - 1 - ranks) // (len(distinct) // (count + 1)), 0)
        rows, folds = rows.with_vector("stretch", stretches, _PURPOSE), forward_folds(count)
        method = f"{count}-fold cross-validation, which predicts each stretch of {time.title} from the earlier ones"
        if sample.clusters:
            folds = crossed(folds, self._clustered(sample, rows, direction, 2))
            method += f" in the other half of the clusters in {sample.clusters[0].title}, with seed {self.seed}"
        sizes = rows.bare.reduce(lambda block: np.bincount(folds.place(block), block.weights, folds.testing.shape[1]))
        if not (possible := (folds.training @ sizes > 0) & (folds.testing @ sizes > 0)).any():
            raise DataError("No cluster has rows later than those of the others. Leave out cluster= or time=.")
        folds = folds._replace(training=folds.training[possible], testing=folds.testing[possible])
        return Validation(rows, folds, sample.nobs * float((folds.testing @ sizes).sum() / sizes.sum()), method)


def _within_limit(count: int, most: int) -> int:
    if (count := min(count, most)) > limits.FOLDS:
        raise GlmkitError(f"folds={count:,} is past the limit of {limits.FOLDS:,}. Use fewer.")
    return count


def refuse_unused(call: ModelCall, needs: str, folds: int | None, seed: int | None) -> None:
    """Raise if an option of cross-validation is given to a call that has none."""
    if folds is not None or seed is not None:
        raise GlmkitError(f"folds= and seed= have no effect without {needs}. Use that, or leave them out.")
    if call.options.clusters:
        raise GlmkitError(
            f"{call.model} has no standard errors, so cluster= needs {needs}. Use that, or leave cluster= out."
        )
