"""statsmodels' conditional logit, which has coefficients and their tests but no predictions."""

from typing import NoReturn, cast

import numpy as np
import pandas as pd

from glmkit.errors import GlmkitError, NotOffered
from glmkit.smf.kinds import KINDS
from glmkit.smf.models import Model
from glmkit.smf.results import Data, Results, Vector


class ConditionalResults(Results):
    """The result of `conditional_logit`."""

    def _predicted(self, exog: Data | None, kind: str, offset: Vector, exposure: Vector) -> NoReturn:
        raise NotOffered("statsmodels' conditional logit has no predictions. Use result.probabilities.")

    def get_margeff(self, *_arguments: object, **_options: object) -> NoReturn:
        raise NotOffered("statsmodels' conditional logit has no marginal effects. Use margins() for the log odds.")


class ConditionalModel(Model):
    """Its design has no intercept, whatever the formula says."""

    def fit(self, **options: object) -> Results:
        """Fit it. statsmodels ignores any cov_type here, so one is refused."""
        if options.get("cov_type", "nonrobust") != "nonrobust":
            raise GlmkitError("statsmodels' conditional logit has no cov_type. Use gk.clogit(..., vce='robust').")
        return super().fit(**options)  # type: ignore[arg-type]

    @property
    def exog_names(self) -> list[str]:
        return [name for name in super().exog_names if name != "Intercept"]

    @property
    def exog(self) -> NoReturn:
        raise NotOffered("exog has no translation for a conditional logit. Use frame and formula.")


KINDS["clogit"] = ConditionalResults


def conditional_logit(
    formula: str, data: Data, subset: Vector = None, *, groups: Vector = None, **options: object
) -> Model:
    """Logistic regression given the number of events in each of the `groups`, a column's name or a vector."""
    if groups is None:
        raise GlmkitError("conditional_logit needs groups=, a column's name or a label for each row.")
    model = ConditionalModel.of("clogit", formula, data, subset, options)
    if isinstance(groups, pd.Series) and subset is not None:
        groups = groups.loc[cast(pd.Index, subset)]
    return model.using(group=groups if isinstance(groups, str) else np.asarray(groups))
