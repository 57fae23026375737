"""How well predicted probabilities tell events from the rest. A row with trials counts as that many outcomes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.errors import GlmkitError
from glmkit.inference.hypotheses import Statistic
from glmkit.solvers.contract import Optimum


def is_fraction(block: Block) -> bool:
    """Whether any response is a share of no known number of trials."""
    return "trials" not in block.auxiliary and bool((block.y * (1 - block.y)).any())


def _outcomes(optimum: Optimum, block: Block) -> Array:
    """Each row's probability, and its weighted counts of events and of others."""
    trials = block.auxiliary.get("trials", 1.0)
    mean, _ = optimum.predictor.mean(optimum.predictor.linearise(block, optimum.theta)[0], block)
    return np.array([mean / trials, block.weigh(block.y), block.weigh(trials - block.y)], float)


def confusion(optimum: Optimum, cutoff: float) -> Array:
    """The counts of events and of others, among the rows at or above the cutoff and then among those below."""

    def counts(block: Block) -> Array:
        outcomes = _outcomes(optimum, block)
        positive = outcomes[0] >= cutoff
        return np.asarray(np.array([positive, ~positive], float) @ outcomes[1:].T)

    return np.asarray(optimum.rows.reduce(counts))


class Tally(NamedTuple):
    """The distinct probabilities in rising order, with the counts of events and of others at each."""

    probabilities: Array
    events: Array
    others: Array

    @classmethod
    def of(cls, optimum: Optimum, purpose: str) -> "Tally":
        outcomes = optimum.rows.collect(partial(_outcomes, optimum), purpose)
        p, events, others = outcomes.take(outcomes[0].argsort(), axis=1)
        # Equal rows can differ in the last bits, by their place in a block. They are still a tie.
        starts = np.flatnonzero(np.diff(p, prepend=-1.0) > 1e-12 * np.minimum(p, 1 - p))
        return cls(p[starts], np.add.reduceat(events, starts), np.add.reduceat(others, starts))

    def curve(self) -> dict[str, Array]:
        """The sensitivity and specificity with each probability as the cutoff, and with one above them all."""
        missed, cleared = (np.append(0.0, counts.cumsum()) for counts in (self.events, self.others))
        return {
            "cutoff": np.append(self.probabilities, np.inf),
            "sensitivity": 1 - missed / missed[-1],
            "specificity": cleared / cleared[-1],
        }

    def area(self) -> float:
        """The chance that an event has a higher probability than another outcome, with a tie as a half."""
        return float(self.events @ (self.others.cumsum() - self.others / 2) / (self.events.sum() * self.others.sum()))

    def grouped(self, groups: int) -> "Tally":
        """The tally by quantile of the probabilities. A tie goes wholly to the lower group, as in Stata."""
        sizes = self.events + self.others
        codes = np.floor((sizes.cumsum() - sizes) * groups / sizes.sum() + 1e-9)
        starts = np.flatnonzero(np.diff(codes, prepend=-1.0))
        expected, events, others = (np.add.reduceat(v, starts) for v in (self.probabilities * sizes, *self[1:]))
        return Tally(expected / (events + others), events, others)

    def pearson(self, lost_df: int) -> Statistic:
        """Pearson's test of the counts against the probabilities."""
        p, sizes = self.probabilities, self.events + self.others
        if len(p) <= lost_df:
            raise GlmkitError(f"The fit has only {len(p)} distinct probabilities, too few to test it against.")
        squares, variances = (self.events - sizes * p) ** 2, sizes * p * (1 - p)
        with np.errstate(divide="ignore"):
            return Statistic(float((squares[squares > 0] / variances[squares > 0]).sum()), len(p) - lost_df)
