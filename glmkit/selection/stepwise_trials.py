"""The models one term away from the current one, all on one sample: refitted, or computed from the cross products."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from glmkit.api.registry import Model
from glmkit.arrays import Array, Positions
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Estimates
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.estimators.ols import normal_log_likelihood
from glmkit.formula.terms import Formula, Term
from glmkit.formula.text import unquote
from glmkit.inference.distributions import f_tail
from glmkit.inference.hypotheses import term_test
from glmkit.progress import progress
from glmkit.results.result import Result
from glmkit.solvers.conditioning import condition
from glmkit.solvers.qr import root

Terms = frozenset[Term]

# What is left of a column of unit length is rounding error below this.
_NEGLIGIBLE = 1e-11


def name_of(term: Term) -> str:
    """The term as the design info and the user name it."""
    return unquote(":".join(term)) or "Intercept"


class Trial(NamedTuple):
    """A model's count of parameters and its log likelihood."""

    size: int
    llf: float


UNFIT = Trial(0, -math.inf)


@dataclass
class Narrowed(ModelCall):
    """A model call that builds the sample of its whole formula, once, but gives a model only some `terms`.

    With None it gives the first term alone, which is the cheapest way to have a model build the sample.
    """

    terms: Terms | None = None
    built: list[tuple[Sample, Formula]] = field(default_factory=list)

    def sample(self, *formula: Any, **how: Any) -> Sample:
        if not self.built:
            whole, written = super().sample(*formula, **how), self.parse(self.formula)
            # The design info shows which columns the model took out of a `.`, such as its offset.
            terms = tuple(term for term in written.terms if name_of(term) in whole.rows.info.terms)
            self.built.append((whole, replace(written, terms=terms)))
        whole, written = self.built[0]
        terms = written.terms[:1] if self.terms is None else tuple(t for t in written.terms if t in self.terms)
        return whole.with_terms(replace(written, terms=terms).named_terms)


@dataclass
class Refits:
    """Fits each model in full. `failures` holds the reason for each that could not be fitted."""

    model: Model
    call: Narrowed
    options: Mapping[str, object]
    failures: dict[Terms, GlmkitError] = field(default_factory=dict)
    known: dict[Terms, tuple[Trial, dict[Term, float]]] = field(default_factory=dict)

    @property
    def whole(self) -> Sample:
        return self.call.built[0][0]

    def fit(self, terms: Terms | None) -> Result:
        call = replace(self.call, terms=terms, notes=list(self.call.notes))
        return self.model.fit(call, self.options)

    def trial(self, terms: Terms) -> Trial:
        return self._summary(terms)[0]

    def trials(self, current: Terms, changes: Sequence[Term]) -> list[Trial]:
        """The model with each of these terms added or removed."""
        return [self.trial(current ^ {term}) for term in progress(changes, "Stepwise")]

    def p_values(self, current: Terms, changes: Sequence[Term]) -> list[float]:
        """Wald's test of each term in the model that has it: 1 if it adds nothing, and NaN if there is no test."""
        size = self.trial(current).size
        return [
            self._summary(current | {term})[1].get(term, math.nan)
            if term in current or self.trial(current | {term}).size > size
            else 1.0
            for term in progress(changes, "Stepwise")
        ]

    def _summary(self, terms: Terms) -> tuple[Trial, dict[Term, float]]:
        if terms not in self.known:
            try:
                estimates = self.fit(terms).estimates
            except GlmkitError as error:
                self.failures[terms], self.known[terms] = error, (UNFIT, {})
            else:
                self.known[terms] = self._trial_of(estimates, terms), {term: _wald(estimates, term) for term in terms}
        return self.known[terms]

    def _trial_of(self, estimates: Estimates, terms: Terms) -> Trial:
        size, nobs = estimates.parameter_count, estimates.statistics.nobs
        if nobs < self.whole.nobs:
            # Perfectly predicted rows add 0 to the log likelihood, but the columns that predict them still count.
            rows = replace(self.call, terms=terms).sample().rows
            size += len(condition(rows.under(rows.info)).kept) - len(estimates.bases[0].kept)
        return Trial(size, estimates.statistics.llf) if size < self.whole.nobs else UNFIT


def _wald(estimates: Estimates, term: Term) -> float:
    info = estimates.design.info
    own = info.marks([subterm for subterm in info.subterms if subterm.term == name_of(term)])
    test = term_test(estimates, np.flatnonzero(np.resize(own, len(estimates.params))).tolist())
    return test.p_value if test.df else 1.0


class LeastSquaresRefits(Refits):
    """Linear regressions from one pass over the rows, with one small factorisation for all the changes of a step.

    Each term must have the same columns in every model, as it does if its margins are in the formula.
    """

    @cached_property
    def _root(self) -> Array:
        """The regressors scaled to unit length, and the response."""
        matrix = root(self.whole.rows.under(self.whole.rows.info.with_response), self.whole.precision)
        norms = np.linalg.norm(matrix[:, :-1], axis=0)
        return np.asarray(matrix / np.append(np.where(norms > 0, norms, 1.0), 1.0))

    def trial(self, terms: Terms) -> Trial:
        return self._as_trial(*self._squares(terms, [])[0])

    def trials(self, current: Terms, changes: Sequence[Term]) -> list[Trial]:
        return [self._as_trial(*squares) for squares in self._squares(current, changes)[1:]]

    def p_values(self, current: Terms, changes: Sequence[Term]) -> list[float]:
        own, *others = self._squares(current, changes)
        return [self._f_test(*sorted([own, other])) for other in others]

    def _as_trial(self, rank: int, ssr: float) -> Trial:
        return Trial(rank, normal_log_likelihood(ssr, self.whole)) if 0 < rank < self.whole.nobs else UNFIT

    def _f_test(self, smaller: tuple[int, float], larger: tuple[int, float]) -> float:
        df, df_resid = larger[0] - smaller[0], self.whole.nobs - larger[0]
        return f_tail((smaller[1] / larger[1] - 1) * df_resid / df, df, df_resid) if df else 1.0

    def _columns(self, *terms: Term) -> Positions:
        return np.sort(np.concatenate([np.arange(0), *(self.whole.rows.info.terms[name_of(t)] for t in terms)]))

    def _squares(self, current: Terms, changes: Sequence[Term]) -> list[tuple[int, float]]:
        """The rank and the sum of squared residuals of the current model, and then after each change."""
        columns, y = self._columns(*current), self._root[:, -1]
        span, upper, order = _factored(self._root[:, columns])
        rank, left = span.shape[1], self._root - span @ (span.T @ self._root)
        # Row j of R's inverse is the direction in the span that only column j reaches.
        unique = np.zeros((self._root.shape[1], rank))
        unique[columns[order[:rank]]] = solve_triangular(upper[:rank, :rank], np.eye(rank))
        ssr = _sum_of_squares(left[:, -1])
        fits = [(rank, ssr)]
        for term in changes:
            if term not in current:
                gained = _factored(left[:, self._columns(term)])[0]
                fits.append((rank + gained.shape[1], _sum_of_squares(left[:, -1] - gained @ (left[:, -1] @ gained))))
            elif rank == len(columns):
                lost = np.linalg.qr(unique[self._columns(term)].T)[0]
                fits.append((rank - lost.shape[1], ssr + _sum_of_squares(y @ span @ lost)))
            else:
                fits += self._squares(current - {term}, [])
        # Among exact fits, rounding error must not decide.
        return [(size, max(squares, _NEGLIGIBLE**2 * _sum_of_squares(y))) for size, squares in fits]


def _sum_of_squares(vector: Array) -> float:
    return float(vector @ vector)


def _factored(matrix: Array) -> tuple[Array, Array, Array]:
    """A pivoted QR factorisation, whose Q has only as many columns as the matrix has rank."""
    span, upper, order = qr(matrix, mode="economic", pivoting=True, check_finite=False)
    return span[:, : np.count_nonzero(np.abs(upper.diagonal()) > _NEGLIGIBLE)], upper, order
