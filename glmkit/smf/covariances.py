"""statsmodels' `cov_type` as one of glmkit's covariances, and the factor by which their conventions differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError, listing
from glmkit.results.result import Result

_KEYWORDS = {
    **dict.fromkeys(("nonrobust", "hc0", "hc1", "hc2", "hc3"), ()),
    "hac": ("maxlags", "use_correction"),
    "cluster": ("groups", "use_correction", "df_correction"),
}
_OUR_WAY = "glmkit's own calls take vce=, with cluster=, or with lags=, time= and panel= for vce='hac'."


@dataclass(frozen=True)
class Covariance:
    """The `kind` in lower case, with its `cov_kwds`."""

    kind: str
    keywords: Mapping[str, Any]

    @classmethod
    def of(cls, cov_type: str, keywords: Mapping[str, Any]) -> "Covariance":
        if (kind := str(cov_type).lower()) not in _KEYWORDS:
            raise GlmkitError(f"cov_type={cov_type!r} has no translation, as {listing(_KEYWORDS)} have. {_OUR_WAY}")
        keywords = {name: value for name, value in keywords.items() if (name, str(value)) != ("kernel", "bartlett")}
        if others := keywords.keys() - _KEYWORDS[kind]:
            raise GlmkitError(f"cov_kwds {listing(sorted(others))} has no translation under {cov_type}. {_OUR_WAY}")
        for name in _KEYWORDS[kind][:1]:
            if keywords.get(name) is None:
                raise GlmkitError(f"cov_type={cov_type!r} needs cov_kwds={{{name!r}: ...}}.")
        return cls(kind, keywords)

    def options(self, model: str, expected_information: bool) -> dict[str, Any]:
        """glmkit's options, apart from the clusters."""
        if self.kind == "nonrobust":
            return {"vce": "eim"} if expected_information else {}
        if self.kind == "hac":
            return {"vce": "hac", "lags": self.keywords["maxlags"]}
        # Outside linear regression, statsmodels gives HC0 under all four names.
        return {"vce": self.kind if model == "ols" or self.kind == "cluster" else "hc0"}

    def groups(self) -> list[Any]:
        """A vector for each way of clustering."""
        given = self.keywords.get("groups", [])
        if isinstance(given, list | tuple) and (not given or np.ndim(given[0])):
            return [np.ravel(way) for way in given]
        return list(np.reshape(given, (len(given), -1)).T) if np.ndim(given) else [given]

    def factor(self, fit: Result, sample: Sample) -> float:
        """What turns Stata's small-sample factor into statsmodels'."""
        if self.kind not in ("hac", "cluster"):
            return 1.0
        nobs, count = int(fit.nobs), fit.estimates.parameter_count
        lost = count if fit.model == "ols" else 1
        if self.keywords.get("use_correction", self.kind == "cluster"):
            return (nobs - lost) / (nobs - count)
        if self.kind == "hac":
            return (nobs - lost) / nobs
        if len(self.groups()) > 1:
            raise GlmkitError("Two-way clustering always corrects each of its parts. Leave use_correction out.")
        return (nobs - lost) / (nobs - 1) * (1 - 1 / _clusters(sample))

    def degrees_of_freedom(self, fit: Result, sample: Sample) -> int:
        """Those of t, if it is used."""
        by_clusters = self.kind == "cluster" and self.keywords.get("df_correction") is not False
        return _clusters(sample) - 1 if by_clusters else int(fit.df_resid)


def _clusters(sample: Sample) -> int:
    return min(len(way.levels or ()) for way in sample.clusters)
