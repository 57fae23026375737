"""Mixed models beside lme4. Its check of the derivatives is off, and it computes no degrees of freedom."""

import numpy as np
from harness import R, compare, frame, heading

import glmkit as gk

ROWS = 150_000


def grouped(rows):
    """Unbalanced subjects in no order, which are crossed with items and nested in schools."""
    data, eta, random = frame(rows, 4)
    shares = random.gamma(4, size=4000)
    subject, item = random.choice(4000, rows, p=shares / shares.sum()), random.integers(1000, size=rows)
    intercepts, slopes = random.multivariate_normal([0, 0], [[1, 0.15], [0.15, 0.25]], 4000).T
    base = 50 + eta + intercepts[subject] + random.normal(size=rows)
    return data.assign(
        subject=subject,
        item=item,
        school=subject // 8,
        sloped=base + slopes[subject] * data.x2,
        crossed=base + random.normal(scale=0.5, size=1000)[item],
        nested=base + random.normal(scale=0.5, size=500)[subject // 8],
    )


def against_lme4(work, data, response, terms, goal=None):
    formula = f"{response} ~ x0 + x1 + x2 + x3 + {terms}"

    def ours():
        fit = gk.mixed(formula, data)
        return [fit.llf, *fit.params, *fit.bse]

    fit = f"m <- lmer({formula}, d, control = lmerControl(calc.derivs = FALSE))"
    peer = R(data, f"{fit}; c(logLik(m), fixef(m), sqrt(diag(vcov(m))))", "lme4")
    compare(work, ours, {"lme4": peer}, goal, lambda ours, theirs: np.allclose(ours, theirs, rtol=1e-3))


if __name__ == "__main__":
    data = grouped(ROWS)
    heading()
    against_lme4("Random slopes, 150k rows in 4,000 groups", data, "sloped", "(1 + x2 | subject)", 20)
    against_lme4("4,000 subjects crossed with 1,000 items, 150k rows", data, "crossed", "(1 | subject) + (1 | item)", 4)
    against_lme4("4,000 subjects nested in 500 schools, 150k rows", data, "nested", "(1 | school/subject)")
    against_lme4("Random slopes, small: 20 groups", data[data.subject < 20], "sloped", "(1 + x2 | subject)")
