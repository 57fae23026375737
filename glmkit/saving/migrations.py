"""Brings the model in an older file up to the current format. Each step works on JSON's values alone."""

import re
from collections.abc import Callable, Sequence
from typing import Any

Json = dict[str, Any]

# Version 1 held every statistic in one mapping. These are now the fields of the record "statistics".
_STATISTICS = """
    nobs df_model df_resid llf aic bic wald_chi2 weight_type sum_of_weights rsquared rsquared_adj rmse ssr ess tss
    deviance null_deviance pearson_chi2 scale fvalue f_pvalue r llnull llr llr_pvalue prsquared
"""
# The others go to the first of these records whose first field is among them.
_DETAILS = {
    "glm details": "family link alpha var_power event firth penalised_llf alpha_se chibar2 chibar2_pvalue",
    "mlogit details": "base",
    "nls details": "template error bounds rsquared_original",
    "piecewise details": "plan partition breaks",
    "ridge details": "penalty gcv loo path_params path_criteria",
    "pcr details": "components variance_shares directions cv_errors",
    "likelihood details": "link",
}
_RATIOS = {
    ("binomial", "logit"): ("Odds ratio", "odds"),
    ("binomial", "log"): ("Risk ratio", "risk"),
    ("count", "log"): ("IRR", "incidence rate"),
    ("categories", "logit"): ("RRR", "relative risk for each outcome"),
}
_RESPONSES = {"binomial": "binomial", "poisson": "count", "negative_binomial": "count"}
_PROBABILITY_LINKS = ("logit", "probit", "cloglog", "loglog", "cauchit")


def _from_version_1(model: Json) -> Json:
    estimates = dict(model["estimates"])
    values = dict(estimates["statistics"]["items"])
    tag = next((tag for tag, fields in _DETAILS.items() if fields.split()[0] in values), "ols details")
    estimates["spec"] = _spec(estimates, values, tag)
    del estimates["title"]
    names = [name["items"] if isinstance(name, dict) else [None, name] for name in estimates.pop("names")["items"]]
    estimates["coefficients"] = _tuple([{"$": "coefficient", "equation": eq, "term": term} for eq, term in names])
    counted = isinstance(values["aic"], float) and isinstance(values["llf"], float)
    estimates["parameter_count"] = round(values["aic"] / 2 + values["llf"]) if counted else len(names)
    if estimates["model"] == "glm" and estimates["errors"]["kind"] in ("classical", "eim"):
        estimates["errors"]["heading"] = "EIM" if estimates["errors"]["kind"] == "eim" else "OIM"
    ways = re.findall(r"([\d,]+) clusters in (.+?)(?= and [\d,]+ clusters in |\)$)", estimates["errors"]["remark"])
    estimates["errors"]["clusters"] = _tuple([_tuple([title, int(count.replace(",", ""))]) for count, title in ways])
    # A likelihood keeps the scale of probability weights.
    if values.get("weight_type") == "analytic" or (values.get("weight_type") == "probability" and "rsquared" in values):
        estimates["recipe"]["weight_scale"] = values["nobs"] / values["sum_of_weights"]
    estimates["statistics"] = {"$": "statistics", **_taken(values, _STATISTICS)}
    if tag == "ols details" and estimates["recipe"]["layout"]["names"]["items"][0] != "Intercept":
        values.pop("relative_spreads", None)
    estimates |= _taken(values, "empty relative_spreads smearing steps")
    details = {"$": tag, **_taken(values, _DETAILS.get(tag, ""))}
    estimates["extras"] = {"$": "mapping", "items": list(map(list, values.items()))}
    result = model["result"] if model["result"].startswith("own ") else "result"
    return {**model, "result": result, "estimates": estimates, "details": details}


def _spec(estimates: Json, values: Json, tag: str) -> Json:
    spec = {"$": "spec", "title": estimates["title"], "criterion": "least squares", "distribution": "gaussian"}
    spec |= {"normal_errors": "rmse" in values, "response": "continuous", "link": values.get("link", "identity")}
    if "family" in values:
        quasi = values["family"] in ("tweedie", "quasipoisson", "quasibinomial")
        given = f"({values['alpha']})" if "alpha" in values and "alpha_se" not in values else ""
        spec["criterion"] = "penalised" if "firth" in values else "quasi-likelihood" if quasi else "likelihood"
        spec["response"] = _RESPONSES.get(values["family"].removeprefix("quasi"), "continuous")
        spec |= {"distribution": values["family"] + given, "event": values.get("event")}
    elif "rmse" not in values:
        spec |= {"criterion": "likelihood", "distribution": estimates["model"]}
        spec["response"] = "binomial" if spec["link"] in _PROBABILITY_LINKS else "continuous"
    elif estimates["errors"]["kind"] == "none":
        spec["criterion"] = "penalised"
    if "alpha_se" in values:
        spec["boundary"] = {"$": "boundary", "parameter": "alpha", "distribution": "poisson"}
    if values.get("error") == "multiplicative":
        spec |= {"logs_response": True, "distribution": "lognormal"}
    if values.pop("looks_across_rows", False):
        reason = "A function in the curve depends on the other rows, so it would change its meaning on new data."
        spec["refusals"] = {"$": "mapping", "items": [["new data", reason]]}
    if tag == "mlogit details":
        outcomes = _tuple(estimates["recipe"]["response"]["levels"])
        spec |= {"response": "categories", "link": "logit", "outcomes": outcomes, "equation": "outcome"}
    if tag == "piecewise details":
        spec |= {"axis": dict(estimates["recipe"]["sides"]["items"])["by"], "breaks": values["breaks"]}
    if (ratio := _RATIOS.get((spec["response"], spec["link"]))) and tag != "likelihood details":
        spec["ratio"] = {"$": "ratio", "title": ratio[0], "baseline": ratio[1]}
    return spec


def _taken(values: Json, names: str) -> Json:
    return {name: values.pop(name) for name in names.split() if name in values}


def _tuple(items: Sequence[object]) -> Json:
    return {"$": "tuple", "items": items}


STEPS: dict[int, Callable[[Json], Json]] = {1: _from_version_1}
"""From each version to the next."""
