"""The warning that a binary model with an effect for each of many small groups is biased."""

from collections.abc import Mapping

from glmkit.design.info import DesignInfo
from glmkit.design.sample import Sample
from glmkit.families.distributions import trials

# With T observations in a group, the bias is about 1 / T of the coefficient.
_MANY_GROUPS, _SMALL_GROUP = 10, 20


def factor_sizes(info: DesignInfo) -> dict[str, int]:
    """The count of groups in each term that is made of factors alone."""
    return {
        term: len(columns) + info.has_intercept
        for term, columns in info.terms.items()
        if len(columns) >= _MANY_GROUPS - 1 and info.indicators[columns].all()
    }


def bias_notes(sample: Sample, groups: Mapping[str, int]) -> list[str]:
    """A note if the term with the most of these groups has many, and they are small."""
    if not groups or groups[name := max(groups, key=groups.__getitem__)] < _MANY_GROUPS:
        return []
    by_weight = sample.weighting is not None and sample.weighting.kind in ("frequency", "importance")
    size = sample.rows.bare.reduce(
        lambda block: block.total(trials(block)) if by_weight else (trials(block) + 0.0 * block.y).sum()
    )
    if size > _SMALL_GROUP * groups[name]:
        return []
    return [
        f"{name} has {groups[name]:,} groups of {size / groups[name]:.1f} observations on average. An effect for each "
        "of many small groups biases the other coefficients away from 0 (the incidental parameters problem). "
        "clogit, with group=, has no such bias."
    ]
