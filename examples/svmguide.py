"""Why to scale and tune: the three sets of Hsu, Chang and Lin's practical guide.

They are published on LIBSVM's data page. svmguide2 has no test set there, so the two parts that
the data folder has of it are joined again. It is scored by 5-fold cross-validation, with the
scaling and the tuning inside each fold.
"""

import numpy as np
from folder import heading, load, row
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from widemargin import SVC, SVCCV

folds = StratifiedKFold(5, shuffle=True, random_state=0)
heading("Accuracy, %", "Raw", "Scaled", "Scaled and tuned")
for name in ("svmguide1", "svmguide2", "svmguide3"):
    X, y, X_test, y_test = load(name)
    models = [
        SVC(gamma="auto"),
        make_pipeline(MinMaxScaler((-1, 1)), SVC(gamma="auto")),
        make_pipeline(MinMaxScaler((-1, 1)), SVCCV(cv=folds)),
    ]
    if name == "svmguide2":
        X, y = np.vstack([X, X_test]), np.concatenate([y, y_test])
        scores = [cross_val_score(model, X, y, cv=folds).mean() for model in models]
    else:
        scores = [model.fit(X, y).score(X_test, y_test) for model in models]
    row(name, *(f"{100 * score:.2f}" for score in scores))
