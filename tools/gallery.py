"""Draws the picture in the README. Run it from the root of the project."""

import matplotlib.pyplot as plt

import glmkit as gk

figure, (curve, broken, quantiles) = plt.subplots(1, 3, figsize=(13, 3.6), layout="constrained")
engel = gk.datasets.load("engel")
engel.regress("food ~ {a} * income^{b}").plot(ax=curve)
gk.datasets.load("nile").regress("flow ~ 1", by="year", breaks=1).plot(ax=broken)
engel.regress("food ~ income", quantile=[0.1, 0.5, 0.9]).plot("fit", ax=quantiles)
for axes, title in [(curve, "A curve, with no start"), (broken, "An unknown break"), (quantiles, "Quantiles")]:
    axes.set_title(title)
figure.savefig("docs/gallery.png", dpi=90)
