"""Five multiclass methods side by side, at the settings of Hsu and Lin (2002).

All seven sets are in the UCI Machine Learning Repository; dna and satimage come from Statlog.
Hsu and Lin score the four small ones by 10-fold cross-validation, and so does this script.
"""

from time import perf_counter

import numpy as np
from folder import heading, load, row
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import MinMaxScaler

from widemargin import SVC

METHODS = "ovo", "dag", "ovr", "weston_watkins", "crammer_singer"
# log2 C and log2 gamma, for each method.
SETTINGS = {
    "dna": [(3, -6), (3, -6), (2, -6), (4, -6), (1, -6)],
    "satimage": [(4, 0), (4, 0), (2, 1), (3, 0), (2, 2)],
    "letter": [(4, 2), (4, 2), (2, 2), (1, 2), (3, 2)],
    "vehicle": [(9, -3), (11, -5), (11, -4), (10, -4), (9, -4)],
    "glass": [(11, -2), (12, -3), (11, -2), (9, -4), (4, 1)],
    "vowel": [(4, 0), (2, 2), (4, 1), (3, 0), (1, 3)],
    "segment": [(6, 0), (11, -3), (7, 0), (5, 0), (0, 3)],
}

heading("Accuracy, % (seconds a fit)", *METHODS)
for name, settings in SETTINGS.items():
    X, y, X_test, y_test = load(name)
    if name in ("vehicle", "glass", "segment"):
        X, y = np.vstack([X, X_test]), np.concatenate([y, y_test])
    if name != "dna":
        scaler = MinMaxScaler((-1, 1)).fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    cells = []
    for method, (C, gamma) in zip(METHODS, settings, strict=True):
        model, start = SVC(C=2.0**C, gamma=2.0**gamma, multiclass=method), perf_counter()
        if name in ("dna", "satimage", "letter"):
            scores = [model.fit(X, y).score(X_test, y_test)]
        else:
            scores = cross_val_score(model, X, y, cv=KFold(10, shuffle=True, random_state=0))
        cells.append(f"{100 * np.mean(scores):.2f} ({(perf_counter() - start) / len(scores):.2g})")
    row(name, *cells)
