"""Loading a saved model, and the names under which the models' own classes are saved."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from glmkit.errors import GlmkitError
from glmkit.estimators.glm.details import GeneralisedResult
from glmkit.estimators.mlogit.details import MultinomialResult
from glmkit.estimators.nls.details import NonlinearResult
from glmkit.estimators.ols import LinearResult
from glmkit.estimators.pcr import ComponentsResult
from glmkit.estimators.piecewise.design import Knotted
from glmkit.estimators.piecewise.details import Partition, PiecewiseResult
from glmkit.estimators.piecewise.plan import Plan
from glmkit.estimators.piecewise.rivals import Rival
from glmkit.estimators.ridge import RidgeResult
from glmkit.families import links
from glmkit.families.multinomial import Multinomial
from glmkit.results.result import Result
from glmkit.saving import files
from glmkit.saving.vocabulary import RECORDS, RESULTS, record
from glmkit.solvers.breaks.curves import Nonlinear
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.separation import Direction

RESULTS |= {
    "result": Result,
    "linear result": LinearResult,
    "generalised result": GeneralisedResult,
    "multinomial result": MultinomialResult,
    "ridge result": RidgeResult,
    "pcr result": ComponentsResult,
    "nonlinear result": NonlinearResult,
    "piecewise result": PiecewiseResult,
}
RECORDS |= {
    "linked predictor": record(links.Linked, "link floor"),
    "power link": record(links.Power, "exponent"),
    "log link": record(links.Log),
    "logit link": record(links.Logit),
    "probit link": record(links.Probit),
    "cloglog link": record(links.Cloglog),
    "loglog link": record(links.Loglog),
    "cauchit link": record(links.Cauchit),
    "multinomial predictor": record(Multinomial, "outcomes base limits free"),
    "direction": record(Direction, "change units"),
    "curve": record(Curve, "logged", expression="tree", parameters="names"),
    "broken line": record(Knotted, "knots"),
    "piecewise plan": record(Plan, "curves common bending nonlinear transform indicator_suffix coefficient_suffix"),
    "nonlinear segment": record(Nonlinear, "curve start bounds template"),
    "bounds": record(Bounds, "lower upper"),
    "partition": record(Partition, "points extents sizes min_size calendar lags variances intervals rivals"),
    "rival fit": record(Rival, "points ends covariance", working_params="theta"),
}


def load(
    path: files.Location, functions: Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]] = ()
) -> Result:
    """The result that `fit.save(path)` wrote. It prints, tests and predicts as it did, but has no rows.

    A file holds no code. If the model uses functions or classes of your own, pass them in a list or by name in a dict.
    """
    if not isinstance(functions, Mapping):
        listed = functions if isinstance(functions, Iterable) else [functions]
        functions = {getattr(function, "__name__", ""): function for function in listed}
    if not all(map(callable, functions.values())):
        raise GlmkitError("functions= takes the functions themselves, as in functions=[f] or functions={'f': f}.")
    result: Result = files.read(path, functions, Result)
    return result
