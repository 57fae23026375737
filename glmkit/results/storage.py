"""Saves a fit, and loads one."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from glmkit.data.tables import Variable
from glmkit.errors import GlmkitError
from glmkit.inference import noise, retransformation
from glmkit.inference.band import spans
from glmkit.results import display
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.predictions import smearing
from glmkit.results.requirements import requires
from glmkit.saving import checks, files
from glmkit.saving.codec import Encoder
from glmkit.saving.vocabulary import save_as

Functions = Mapping[str, Callable[..., object]] | Iterable[Callable[..., object]]

save_as("details", Details)


@requires()
def save(fit: Fit, path: files.Location) -> None:
    """Write the model as JSON, without any rows of the data. `gk.load(path)` reads it back."""
    estimates = fit.estimates
    if fit.known_sample:
        fit.known_sample.refuse_cross_row_terms("in a saved model")
        estimates = replace(estimates, spans=spans(estimates.design, fit.known_sample, fit.optimum.rows))
    weights = noise.own_weights(estimates, fit.known_sample)
    design = replace(estimates.design, weights=weights if _can_be_saved(weights) else None)
    estimates = replace(estimates, design=design)
    if retransformation.can_undo(estimates):
        estimates = replace(estimates, smearing=(*smearing(fit),))
    files.write(path, files.Contents(type(fit), estimates, fit.details))


def _can_be_saved(weights: Variable | None) -> bool:
    """Whether a file can hold the weights by itself. A model opens and predicts its mean without them."""
    encoder = Encoder({})
    try:
        encoder.encode(weights)
    except GlmkitError:
        return False
    return not encoder.own


def read(path: files.Location, functions: Functions) -> Fit:
    """The fit in a file. It is used once, so that wrong contents are refused here and not by a later error."""
    if not isinstance(functions, Mapping):
        listed = functions if isinstance(functions, Iterable) else [functions]
        functions = {getattr(function, "__name__", ""): function for function in listed}
    if not all(map(callable, functions.values())):
        raise GlmkitError("functions= takes the functions themselves, as in functions=[f] or functions={'f': f}.")
    with files.reading(path, functions) as (kind, estimates, details):
        if not issubclass(kind, Fit) or not isinstance(details, Details):
            raise GlmkitError("it holds no fitted model")
        fit = kind(estimates, details)
        # The user's own code is never run on values that the user did not give.
        if not functions:
            for each in (fit, *fit.rivals()):
                checks.try_prediction(each.estimates)
            for report in (display.summary, display.equation, display.explain):
                report(fit)
            for name in dir(fit):
                with suppress(GlmkitError):
                    getattr(fit, name)
    return fit
