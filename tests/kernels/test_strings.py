"""The spectrum kernel."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, train_test_split

from oracles import outputs
from samples import data_file
from widemargin import LSSVC, LSSVR, SVC, SVDD, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.kernels import Spectrum, check_mercer


def spectrum(A, B, k=2):
    A, B = ([Counter(t[i : i + k] for i in range(len(t) - k + 1)) for t in side] for side in (A, B))
    return np.array([[sum(n * b[word] for word, n in a.items()) for b in B] for a in A], float)


def dna(count, seed=0):
    """Strings of unequal lengths. The second class has a motif."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    noise = ("".join(rng.choice(list("ACGT"), rng.integers(5, 25))) for _ in y)
    return [text + "GATTACA" * label for text, label in zip(noise, y, strict=True)], y


TEXTS, y = dna(30)
ODD = ["", "A", "naïve 🙂🙂🙂", "\0A\0\0", "AC" * 40, "XYZXYZ", "AC" * 30 + "\0"]


@pytest.mark.parametrize("k", [1, 2, 5, 40])
def test_values_count_shared_substrings(k):
    for A, B in [(TEXTS + ODD, TEXTS + ODD), (TEXTS, ODD), (ODD, TEXTS), ([""], ODD)]:
        assert_array_equal(Spectrum(k)(A, B), spectrum(A, B, k))


def test_normalisation_counts_words_that_only_new_strings_have():
    lengths = [np.sqrt(spectrum(side, side).diagonal()) for side in (TEXTS, ODD[2:])]
    expected = spectrum(TEXTS, ODD[2:]) / np.outer(*lengths)
    assert_allclose(Spectrum(2).normalized()(TEXTS, ODD[2:]), expected)


@pytest.mark.parametrize("estimator", [SVC, NuSVC, SVR, NuSVR, OneClassSVM, SVDD, LSSVC, LSSVR])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.DataFrame])
def test_every_estimator_takes_strings(estimator, container):
    unseen, weights = [*dna(5, seed=1)[0], "", "XYZXYZ"], np.arange(30) % 3
    model = estimator(kernel=Spectrum(2)).fit(container(TEXTS), y, weights)
    expected = outputs(estimator(kernel=spectrum).fit(TEXTS, y, weights), unseen)
    assert_allclose(
        outputs(pickle.loads(pickle.dumps(model)), container(unseen)), expected, atol=1e-6
    )


def test_many_strings_give_probabilities():
    texts, labels = dna(2800)
    model = SVC(kernel=Spectrum(4).normalized() + Spectrum(2), probability=True)
    assert clone(model).fit(texts[:2600], labels[:2600]).score(texts[2600:], labels[2600:]) > 0.97


def test_a_search_finds_the_length_that_shows_the_motif():
    search = GridSearchCV(SVC(kernel=Spectrum(1)), {"kernel__k": [1, 5]}, cv=2).fit(TEXTS, y)
    assert search.best_estimator_.kernel_ == Spectrum(5)


def test_mercers_condition_holds():
    assert check_mercer(Spectrum(2), TEXTS + ODD)


@pytest.mark.parametrize("X", ["AC", [[1.0], [2.0]], ["AC", None], [b"AC", b"GT"]], ids=str)
def test_anything_but_a_list_of_strings_is_refused(X):
    with pytest.raises(ValueError, match="list of strings"):
        SVC(kernel=Spectrum()).fit(X, [0, 1])


@pytest.mark.slow
def test_splice_junctions_are_told_apart_better_than_by_the_commonest_class():
    table = pd.read_csv(data_file("splice.csv"))
    X, unseen, y, truth = train_test_split(table["sequence"], table["class"], random_state=0)
    model = SVC(kernel=Spectrum(6).normalized()).fit(X, y)
    assert model.score(unseen, truth) > np.mean(truth == "N") + 0.15
