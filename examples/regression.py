"""California house prices, and Vapnik's sinc function under the Fourier and B-spline kernels.

The housing data (Pace and Barry, 1997) are published by StatLib.
"""

import numpy as np
from folder import heading, load, row
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVR, SVRCV
from widemargin.kernels import BSpline, Fourier

X, y, X_test, y_test = load("cadata")
model = make_pipeline(StandardScaler(), SVRCV()).fit(X, y)
print(f"California housing, tuned automatically: test R² = {model.score(X_test, y_test):.4f}")

x, between = np.linspace(-10, 10, 100)[:, None], np.linspace(-10, 10, 1001)[:, None]
heading("Kernel", "epsilon", "Support vectors of 100", "Largest error")
# The Fourier kernel's period is 2π, so x is scaled to lie within one.
for kernel, unit in (Fourier(order=6), 4), (BSpline(degree=3), 1.5):
    for epsilon in 0.1, 0.02, 0.005:
        tube = SVR(kernel=kernel, C=np.inf, epsilon=epsilon).fit(x / unit, np.sinc(x[:, 0] / np.pi))
        errors = tube.predict(between / unit) - np.sinc(between[:, 0] / np.pi)
        row(kernel, epsilon, len(tube.support_), f"{np.abs(errors).max():.4f}")
