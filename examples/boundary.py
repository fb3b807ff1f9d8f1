"""Draw a Gaussian machine's boundary, margins and support vectors, as docs/boundary.png."""

from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from widemargin import SVC, plot

X, y = make_moons(160, noise=0.2, random_state=3)
model = SVC(C=10, gamma=1).fit(X, y)

figure = Figure(figsize=(6.4, 4), layout="constrained")
plot.decision_boundary(model, X, y, ax=figure.subplots())
figure.savefig(Path(__file__).parents[1] / "docs" / "boundary.png", dpi=100)
