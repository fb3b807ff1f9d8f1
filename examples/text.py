"""Topics of news stories, and splice junctions in DNA.

R8 is Cardoso-Cachopo's eight-class part of Reuters-21578, here as word counts in LIBSVM's format.
The splice-junction sequences (Noordewier, Towell and Shavlik) are in the UCI repository.
"""

import csv
import lzma

from folder import folder, heading, row
from sklearn.datasets import load_svmlight_files
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from widemargin import SVCCV, LinearSVC
from widemargin.kernels import Spectrum

heading("Data", "Model", "Test accuracy, %")
with (
    lzma.open(folder() / "reuters8.train.svm.xz") as train,
    lzma.open(folder() / "reuters8.test.svm.xz") as test,
):
    X, y, X_test, y_test = load_svmlight_files([train, test])
for name, model in {"LinearSVC": LinearSVC(), "Gaussian, tuned": SVCCV()}.items():
    score = make_pipeline(TfidfTransformer(), model).fit(X, y).score(X_test, y_test)
    row("Reuters R8", name, f"{100 * score:.2f}")

with (folder() / "splice.csv").open() as file:
    y, X = zip(*((line["class"], line["sequence"]) for line in csv.DictReader(file)), strict=True)
# A spectrum forgets where a word stands, and a junction is at the middle. Tagging each letter with
# its place, as one character, gives the kernel that back.
tagged = [
    "".join(chr(128 * place + ord(letter)) for place, letter in enumerate(text)) for text in X
]
for name, texts in {"Spectrum": X, "Spectrum of placed letters": tagged}.items():
    train, test, y_train, y_test = train_test_split(texts, y, test_size=0.2, random_state=0)
    model = SVCCV(kernel=Spectrum().normalized(), param_grid={"kernel__kernel__k": [2, 3, 4, 6]})
    score = model.fit(train, y_train).score(test, y_test)
    row("splice", f"{name}, k = {model.best_params_['kernel__kernel__k']}", f"{100 * score:.2f}")
