"""Stepwise selection of a formula's terms, for linear regression and the models fitted by likelihood."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from glmkit.api.routing import prepare
from glmkit.design.sample import Sample
from glmkit.errors import DataError, FormulaError, GlmkitError, choose, counted, did_you_mean, listing
from glmkit.estimators.ols import ols
from glmkit.formula.terms import Formula, parse
from glmkit.formula.text import backticked, unquote
from glmkit.progress import progress
from glmkit.results.result import Result
from glmkit.selection.stepwise_rules import ByCriterion, ByTests, Scope, Step, search
from glmkit.selection.stepwise_trials import UNFIT, LeastSquaresRefits, Narrowed, Refits, Terms, name_of


def stepwise(
    formula: str,
    data: object,
    model: object = None,
    *,
    direction: str = "both",
    criterion: str = "aic",
    keep: str | Iterable[str] = (),
    initial: str | Iterable[str] | None = None,
    p_enter: float | None = None,
    p_remove: float | None = None,
    **options: object,
) -> Result:
    """Choose among the formula's terms, and return the chosen fit with its `steps`.

    direction  "both", "backward" or "forward"
    criterion  "aic", "bic", or "p" for Wald tests, which add below p_enter= (0.05) and remove from p_remove= (0.1)
    keep       terms that stay in every model
    initial    terms to start from: by default all of them, or none when going forward

    The model and its options are those of `regress`. Every model has the rows that the whole formula has. A factor
    moves whole, and an interaction is never in a model without its margins.

    >>> import glmkit as gk
    >>> stepwise("strength ~ stretch + I(stretch ** 2)", gk.datasets.load("fibre"), criterion="bic").formula
    'strength ~ stretch'
    """
    direction = choose("direction", direction, ("both", "backward", "forward"))
    criterion = choose("criterion", criterion, ("aic", "bic", "p", "pvalue", "p-value", "p_value"))
    by_tests = _thresholds(criterion, direction, p_enter, p_remove)
    refits = _refits(formula, data, model, options)
    probe = refits.fit(None)
    whole, written = refits.call.built[0]
    if not by_tests:
        _refuse_without_likelihood(probe, whole)
    scope = Scope(written.terms, frozenset(), direction)
    scope = replace(scope, kept=scope.with_margins(_named("keep", keep, written, whole)))
    trials = _quickest(refits, written, tests=bool(by_tests))
    start = _start(trials, scope, None if initial is None else _named("initial", initial, written, whole))
    rule = by_tests or ByCriterion(2.0 if criterion == "aic" else math.log(whole.nobs))
    path = [(Step(()), start), *progress(search(rule, trials, scope, start), "Steps")]
    _, chosen = path[-1]
    fit = refits.fit(chosen)
    steps = _table(trials, path, tests=bool(by_tests))
    notes = [_history(steps, "p-value" if by_tests else criterion.upper()), *_skipped(trials)]
    if by_tests and (untested := _untested(trials, scope, chosen)):
        notes.append(f"These standard errors give no test of {listing(untested)}, which could not enter or leave.")
    notes.append("The terms were chosen on these rows, so p-values are optimistic and intervals too narrow.")
    return fit.revised(formula=_text(written, chosen), steps=steps, notes=(*fit.notes, *notes))


def _thresholds(criterion: str, direction: str, enter: float | None, remove: float | None) -> ByTests | None:
    by_tests = criterion.startswith("p")
    for option, value, idle in [("p_enter", enter, "backward"), ("p_remove", remove, "forward")]:
        if value is not None and (not by_tests or direction == idle):
            raise GlmkitError(f"{option}= needs criterion='p', and a direction other than {idle!r}.")
        if value is not None and not (isinstance(value, float) and 0 < value < 1):
            raise GlmkitError(f"{option} must lie between 0 and 1, not {value!r}.")
    rule = ByTests(enter or min(0.05, remove or 1), remove or max(0.1, enter or 0))
    if rule.enter > rule.remove:
        raise GlmkitError("p_enter is above p_remove, so a term could enter and leave for ever. Lower p_enter.")
    return rule if by_tests else None


def _refits(formula: str, data: object, name: object, options: Mapping[str, object]) -> Refits:
    if "start" in options:
        raise GlmkitError("start= cannot suit models of different sizes. Name the terms to start from in initial=.")
    if options.get("constraints") is not None:
        raise GlmkitError(
            "constraints= cannot suit models of different sizes. Impose them on the model that is chosen."
        )
    model, call = prepare(formula, data, name, options)
    if effects := call.parts.effects:
        factors = " + ".join(effect.as_factor for effect in effects)
        raise GlmkitError(f"stepwise does not absorb effects. Write them as {factors}, or select without them.")
    if not model.by_terms:
        raise GlmkitError(f"stepwise is for ols and the GLMs, not for {model.name}.")
    return Refits(model, Narrowed(**vars(call)), options)


def _refuse_without_likelihood(probe: Result, whole: Sample) -> None:
    if whole.weighting and whole.weighting.kind == "probability":
        raise GlmkitError("Probability weights give no true likelihood, and so no AIC or BIC. Use criterion='p'.")
    if math.isnan(probe.estimates.statistics.llf):
        raise GlmkitError("This model has no likelihood, and so no AIC or BIC. Use criterion='p'.")


def _named(option: str, given: str | Iterable[str], written: Formula, whole: Sample) -> Terms:
    """The terms that an option names, one by one or as in a formula. A factor needs no C() around it."""
    titles = {term: [whole.design.regressors[unquote(code)].title for code in term] for term in written.terms}
    known = {frozenset(names): term for term, names in titles.items()}
    known |= {frozenset(map(unquote, term)): term for term in written.terms}
    named = set()
    for text in map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]):
        for names in [(text,)] if frozenset([text]) in known else parse(f"_ ~ 0 + {text}").named_terms:
            if frozenset(names) not in known:
                hint = did_you_mean(":".join(names), map(name_of, written.terms))
                raise FormulaError(f"{option}= names {':'.join(names)}, which is not a term of the formula.{hint}")
            named.add(known[frozenset(names)])
    return frozenset(named)


def _quickest(refits: Refits, written: Formula, tests: bool) -> Refits:
    """What tries the models: without a covariance unless tests need it, and for OLS without a pass over the rows."""
    call, variables = refits.call, refits.whole.design.regressors
    if not tests:
        classical = replace(call.options, vce=None, cluster=None, lags=None, reps=None, seed=None)
        call = replace(call, options=classical)
    present = set(map(frozenset, written.named_terms))
    margins = {term - {name} for term in present for name in term if variables[name].levels is not None}
    linear = refits.model.function is ols and call.options.vce == "classical" and margins <= present
    return (LeastSquaresRefits if linear else Refits)(refits.model, call, refits.options)


def _start(trials: Refits, scope: Scope, initial: Terms | None) -> Terms:
    if initial is None:
        initial = frozenset(() if scope.direction == "forward" else scope.terms)
    start = scope.with_margins(initial | scope.kept)
    if start and trials.trial(start) == UNFIT:
        widest, columns = max(trials.whole.rows.info.terms.items(), key=lambda term: len(term[1]))
        share = f", and {widest} alone has {len(columns):,}" if len(columns) > 1 else ""
        error = trials.failures.get(start) or DataError(f"It has as many coefficients as there are rows{share}.")
        remedy = "Use direction='forward', or name fewer terms in initial= and keep=."
        raise type(error)(f"The model to start from cannot be fitted. {error} {remedy}")
    return start


def _table(trials: Refits, path: Sequence[tuple[Step, Terms]], tests: bool) -> dict[str, list[object]]:
    fits = [trials.trial(terms) for _, terms in path]
    return {
        "action": ["start", *("add" if step.term in terms else "remove" for step, terms in path[1:])],
        "term": ["", *(name_of(step.term) for step, _ in path[1:])],
        "parameters": [fit.size for fit in fits],
        "aic": [ByCriterion(2.0).score(fit) for fit in fits],
        "bic": [ByCriterion(math.log(trials.whole.nobs)).score(fit) for fit in fits],
        **({"p_value": [step.p_value for step, _ in path]} if tests else {}),
    }


def _history(steps: Mapping[str, list[object]], criterion: str) -> str:
    runs = itertools.groupby(zip(steps["action"][1:], steps["term"][1:], strict=True), key=lambda step: step[0])
    done = [f"{'added' if action == 'add' else 'removed'} {listing(t for _, t in run)}" for action, run in runs]
    return f"Stepwise selection by {criterion} {', then '.join(done) or 'changed nothing'}; see .steps."


def _skipped(trials: Refits) -> list[str]:
    errors = [error for terms, error in trials.failures.items() if terms]
    return [f"Skipped {counted(len(errors), 'model')} that could not be fitted: {errors[0]}"] if errors else []


def _untested(trials: Refits, scope: Scope, chosen: Terms) -> list[str]:
    """The terms whose covariance is singular or unknown, as it is with few clusters or a row of leverage 1."""
    terms = [term for term in scope.removable(chosen) + scope.addable(chosen) if trials.trial(chosen | {term}) != UNFIT]
    return [name_of(term) for term, p in zip(terms, trials.p_values(chosen, terms), strict=True) if math.isnan(p)]


def _text(written: Formula, chosen: Terms) -> str:
    """The formula of the chosen terms, with awkward names back in their backticks."""
    terms = [":".join(term) for term in written.terms if term and term in chosen]
    right = " + ".join(terms if () in chosen else ["0", *terms]) or "1"
    return backticked(f"{written.response} ~ {right}")
