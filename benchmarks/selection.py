"""Ridge, principal components, stepwise selection and fits by group, beside scikit-learn, R and statsmodels."""

import numpy as np
import statsmodels.formula.api as smf
from harness import R, compare, frame, heading
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import glmkit as gk


def slopes(fit):
    return fit.params.to_numpy()[1:]


def near(share):
    """Agreement to a share of the largest number, for peers that search other penalties or draw other folds."""
    return lambda ours, theirs: np.abs(ours - theirs).max() < share * np.abs(ours).max()


def shrinkage():
    regressors, eta, random = frame(200_000, 50)
    data = regressors.assign(y=eta + random.normal(size=len(eta)))

    def ridge_cv():
        model = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(0.1, 1e5, 20))).fit(regressors, data.y)
        return model[-1].coef_ / model[0].scale_

    def pipeline(components=None):
        return make_pipeline(StandardScaler(), PCA(components), LinearRegression())

    def unscaled(model):
        return model[2].coef_ @ model[1].components_ / model[0].scale_

    def search():
        grid = GridSearchCV(pipeline(), {"pca__n_components": [10, 50]}, cv=10)
        return unscaled(grid.fit(regressors, data.y).best_estimator_)

    for rule in ("gcv", "loo"):
        compare(
            f"ridge, 200k x 50, penalty by {rule.upper()}",
            lambda rule=rule: slopes(gk.ridge("y ~ .", data, penalty=rule)),
            {"RidgeCV (20 penalties)": ridge_cv},
            goal=3,
            agree=near(1e-3),
        )
    compare(
        "pcr, 200k x 50, 10 components",
        lambda: slopes(gk.pcr("y ~ .", data, components=10)),
        {"scikit-learn": lambda: unscaled(pipeline(10).fit(regressors, data.y))},
        goal=3,
    )
    compare(
        "pcr, 200k x 50, count by 10 folds",
        lambda: slopes(gk.pcr("y ~ .", data)),
        {"scikit-learn (2 counts)": search},
        goal=3,
        agree=near(0.05),
    )


def stepwise():
    regressors, _, random = frame(100_000, 50)
    data = regressors.assign(y=regressors.iloc[:, ::17].sum(axis=1) + random.normal(size=len(regressors)))
    # From the empty model, since R takes many minutes to come down from the full one.
    step = "sort(coef(step(lm(y ~ 1, d), reformulate(setdiff(names(d), 'y')), direction = 'both', trace = 0)))"
    compare(
        "stepwise OLS, 100k rows, 50 candidates",
        lambda: np.sort(gk.stepwise("y ~ .", data, initial=[]).params),
        {"R step": R(data, step)},
        goal=50,
    )


def groups():
    regressors, eta, random = frame(50_000, 3)
    data = regressors.assign(y=eta + random.normal(size=len(eta)), g=random.permutation(len(eta)) % 1000)
    formula = "y ~ x0 + x1 + x2"

    def loop():
        fits = (smf.ols(formula, group).fit() for _, group in data.groupby("g"))
        return np.concatenate([np.column_stack([fit.params, fit.bse, fit.pvalues]) for fit in fits])

    compare(
        "OLS by group, 1,000 groups of 50 rows",
        lambda: data.groupby("g").regress(formula)[["estimate", "std_error", "p_value"]],
        {"statsmodels loop": loop},
        goal=10,
    )

    regressors, eta, random = frame(300_000, 5)
    data = regressors.assign(y=eta + random.normal(size=len(eta)), g=random.permutation(len(eta)) % 1500)
    formula = f"y ~ {' + '.join(regressors)}"
    by_lm = f"as.data.table(d)[, .(se = coef(summary(lm({formula}, .SD)))['x0', 2]), keyby = g]$se"
    compare(
        "OLS by group, 1,500 groups of 200 rows",
        lambda: (fits := data.groupby("g").regress(formula)).std_error[fits.term == "x0"],
        {"R data.table and lm": R(data, by_lm, "data.table")},
        goal=20,
    )


if __name__ == "__main__":
    heading()
    shrinkage()
    stepwise()
    groups()
