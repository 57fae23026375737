"""Quantile, robust and lasso fits, beside quantreg, MASS, glmnet, scikit-learn and statsmodels."""

import numpy as np
import statsmodels.formula.api as smf
from harness import R, close, compare, frame, heading, wanted
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import glmkit as gk


def heavy_tailed(rows, columns):
    regressors, eta, random = frame(rows, columns)
    noise = random.standard_t(3, rows) * np.exp(0.2 * regressors.x0)
    return regressors.assign(y=5 + eta + noise), "y ~ " + " + ".join(regressors)


def figures(fit):
    return np.append(fit.params, fit.bse)


def near(share):
    """Agreement to a share of the largest number, for peers that stop early or draw other folds."""
    return lambda ours, theirs: np.abs(ours - theirs).max() < share * np.abs(ours).max()


def quantile_and_robust(rows):
    data, formula = heavy_tailed(rows, 10)
    code = 'coef(summary(rq(y ~ ., 0.5, d, method = "pfn"), se = "nid"))[, 1:2]'
    peers = {"quantreg pfn": R(data, code, "quantreg")}
    compare(f"qreg, {rows:,} x 10", lambda: figures(gk.qreg(formula, data, vce="robust")), peers, 3, close(1e-3), 1)
    peers = {"MASS": R(data, "coef(summary(rlm(y ~ ., d)))[, 1:2]", "MASS")}
    compare(f"rlm, {rows:,} x 10", lambda: figures(gk.rlm(formula, data)), peers, 4, near(1e-4), 1)


def lasso(rows, family, goal):
    if not wanted(work := f"lasso, {family}, 10 folds, {rows:,} x 80"):
        return
    regressors, _, random = frame(rows, 80)
    eta = (regressors.iloc[:, :20] - regressors.iloc[:, :20].mean()) @ random.normal(size=20) / 5
    y = eta + random.normal(size=rows) if family == "gaussian" else 1.0 * (eta + random.logistic(size=rows) > 0)
    data = regressors.assign(y=y)

    def lasso_cv():
        model = make_pipeline(StandardScaler(), LassoCV(cv=10)).fit(regressors, y)
        return model[-1].coef_ / model[0].scale_

    code = f'coef(cv.glmnet(as.matrix(d[1:80]), d$y, family = "{family}"), s = "lambda.min")[-1]'
    peers = {"glmnet": R(data, code, "glmnet")} | ({"scikit-learn": lasso_cv} if family == "gaussian" else {})
    compare(work, lambda: gk.lasso("y ~ .", data, family=family).params.to_numpy()[1:], peers, goal, near(0.05), 1)


def small():
    data, formula = heavy_tailed(200, 5)
    peers = {"statsmodels": lambda: smf.quantreg(formula, data).fit().params}
    compare("qreg, 200 x 5", lambda: gk.qreg(formula, data).params, peers, 1, near(1e-3), 0.5)
    peers = {"statsmodels": lambda: figures(smf.rlm(formula, data).fit())}
    compare("rlm, 200 x 5", lambda: figures(gk.rlm(formula, data)), peers, 1, near(1e-3), 0.5)
    weights = np.append(0, 0.05 * data.drop(columns="y").std(ddof=0))
    peers = {"statsmodels": lambda: smf.ols(formula, data).fit_regularized(alpha=weights).params}
    compare("lasso, 200 x 5", lambda: gk.lasso(formula, data, penalty=0.05).params, peers, 1, near(1e-2), 0.5)


if __name__ == "__main__":
    heading()
    for size in (100_000, 500_000):
        quantile_and_robust(size)
    lasso(100_000, "gaussian", 12)
    lasso(300_000, "gaussian", 12)
    lasso(20_000, "binomial", None)
    small()
