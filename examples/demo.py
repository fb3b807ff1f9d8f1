"""Train on scikit-learn's bundled digits, and print the held-out error and the time."""

from time import perf_counter

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from widemargin import SVC

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
model = SVC(C=10)

print("Warming up (the very first run compiles the solver)...", flush=True)
model.fit(X_train, y_train).predict(X_test)

started = perf_counter()
model.fit(X_train, y_train)
fitted = perf_counter()
wrong = model.predict(X_test) != y_test
finished = perf_counter()

print(f"Fit {len(y_train)} digits in {1000 * (fitted - started):.1f} ms")
print(f"Predicted {len(y_test)} digits in {1000 * (finished - fitted):.1f} ms")
print(f"Held-out error: {wrong.mean():.2%} ({wrong.sum()} of {len(y_test)})")
print(f"Support vectors: {len(model.support_)}")
print(f"Largest relative duality gap: {model.duality_gap_.max():.1e}")
