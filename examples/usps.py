"""Handwritten digits: polynomial degrees, structural risk, and virtual support vectors.

The US Postal Service set (LeCun and others, 1990; Hull, 1994), with pixels in [-1, 1], is
published as zip.train and zip.test with "The Elements of Statistical Learning".
"""

import numpy as np
from folder import heading, load, row
from scipy.ndimage import gaussian_filter

from widemargin import SVC, SVCCV, VirtualSVC, image_shifts
from widemargin.theory import StructuralRiskSearch

X, y, X_test, y_test = load("usps")


def error(model, rows=X_test):
    return f"{100 * (1 - model.score(rows, y_test)):.2f}"


machine = SVC(kernel="poly", gamma=1 / 256, C=10, multiclass="ovr")
degrees = range(1, 8)
search = StructuralRiskSearch(machine, {"degree": degrees}).fit(X, y)
heading("Degree", "Test error, %", "Mean support vectors", "Mean capacity h", "Training error, %")
for k, degree in enumerate(degrees):
    model = machine.set_params(degree=degree).fit(X, y)
    vectors = np.count_nonzero(model.dual_coef_, axis=1).mean()
    capacity, risk = search.results_["vc_dimension"][k], search.results_["empirical_risk"][k]
    row(degree, error(model), round(vectors), round(capacity), f"{100 * risk:.2f}")
print(f"\nStructural risk minimisation picks degree {search.best_params_['degree']}.")


def blurred(rows, width):
    images = gaussian_filter(rows.reshape(-1, 16, 16), (0, width, width), mode="constant", cval=-1)
    return images.reshape(len(rows), -1)


# The blur, C and gamma are all chosen by cross-validation on the training rows.
searches = {width: SVCCV(multiclass="ovr").fit(blurred(X, width), y) for width in (0, 0.75)}
heading("Blur", "C", "gamma", "CV error, %", "Test error, %", "With virtual support vectors, %")
for width, tuned in searches.items():
    virtual = VirtualSVC(tuned.best_estimator_, image_shifts((16, 16), fill=-1))
    virtual.fit(blurred(X, width), y)
    test, (C, gamma) = blurred(X_test, width), tuned.best_params_.values()
    row(
        width,
        C,
        f"{gamma:.3g}",
        f"{100 * (1 - tuned.best_score_):.2f}",
        error(tuned, test),
        error(virtual, test),
    )
print(f"\nCross-validation picks the blur {max(searches, key=lambda w: searches[w].best_score_)}.")
