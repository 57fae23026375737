"""Which step to take next: by an information criterion, as R's `step`, or by p-values, as Stata's `stepwise`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from glmkit.errors import ConvergenceError
from glmkit.formula.terms import Term
from glmkit.selection.stepwise_trials import UNFIT, Refits, Terms, Trial

# A criterion must fall by more than rounding error.
_IMPROVEMENT = 1e-7
_STEPS_A_TERM = 20


class Step(NamedTuple):
    """A term to add or remove, with its p-value if that decided."""

    term: Term
    p_value: float = math.nan


@dataclass(frozen=True)
class Scope:
    """The formula's terms in their order, those that must stay, and the directions allowed."""

    terms: tuple[Term, ...]
    kept: Terms
    direction: str

    def with_margins(self, terms: Terms) -> Terms:
        """These terms, and all that they contain."""
        return frozenset(term for term in self.terms if not term or any(set(term) <= set(other) for other in terms))

    def removable(self, current: Terms) -> list[Term]:
        """The terms that no interaction in the model contains."""
        products = [set(term) for term in current if len(term) > 1]
        free = (term for term in self.terms if term in current and term not in self.kept)
        return [t for t in free if not any(set(t) < other for other in products)] if self.direction != "forward" else []

    def addable(self, current: Terms) -> list[Term]:
        """The terms whose margins are all in the model."""
        absent = [term for term in self.terms if term not in current] if self.direction != "backward" else []
        return [term for term in absent if len(term) == 1 or not any(set(other) < set(term) for other in absent)]


@dataclass(frozen=True)
class ByCriterion:
    """Takes the step that most lowers -2 llf plus `penalty` for each parameter."""

    penalty: float

    def score(self, trial: Trial) -> float:
        return self.penalty * trial.size - 2 * trial.llf

    def next_step(self, refits: Refits, current: Terms, removable: list[Term], addable: list[Term]) -> Step | None:
        own, changes = refits.trial(current), removable + addable
        trials = dict(zip(changes, refits.trials(current, changes), strict=True))
        if redundant := [term for term in removable if trials[term].size == own.size]:
            return Step(redundant[-1])
        scores = {term: self.score(trial) for term, trial in trials.items()}
        least = min(scores.values(), default=math.inf)
        if least >= self.score(own) - _IMPROVEMENT:
            return None
        # Of equally good terms, as collinear ones are, the first written is taken.
        return Step(next(term for term in changes if scores[term] <= least + _IMPROVEMENT))


@dataclass(frozen=True)
class ByTests:
    """Removes the least significant term if its p-value reaches `remove`, or else adds the most, if below `enter`."""

    enter: float
    remove: float

    def next_step(self, refits: Refits, current: Terms, removable: list[Term], addable: list[Term]) -> Step | None:
        weak = [step for step in _tested(refits, current, removable) if step.p_value >= self.remove]
        # Of equally weak terms, the last written leaves.
        for step in sorted(weak, key=lambda step: step.p_value)[::-1]:
            if refits.trial(current - {step.term}) != UNFIT:
                return step
        strong = [step for step in _tested(refits, current, addable) if step.p_value < self.enter]
        # On large data several p-values underflow to 0, and then the likelihood decides.
        trials = dict(zip(strong, refits.trials(current, [step.term for step in strong]), strict=True))
        return min(strong, key=lambda step: (float(f"{step.p_value:.7g}"), -round(trials[step].llf, 6)), default=None)


def _tested(refits: Refits, current: Terms, terms: list[Term]) -> list[Step]:
    return list(map(Step, terms, refits.p_values(current, terms)))


def search(rule: ByCriterion | ByTests, refits: Refits, scope: Scope, current: Terms) -> Iterator[tuple[Step, Terms]]:
    """Each step, and the model after it. Tests can cycle, so it stops before a model that was already seen."""
    seen = {current}
    for _ in range(_STEPS_A_TERM * len(scope.terms)):
        step = rule.next_step(refits, current, scope.removable(current), scope.addable(current))
        if step is None or current ^ {step.term} in seen:
            return
        current ^= {step.term}
        seen.add(current)
        yield step, current
    raise ConvergenceError("The selection keeps adding and removing terms. Use direction='forward' or 'backward'.")
