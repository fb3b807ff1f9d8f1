"""Every estimator takes any container, and learns the same from it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from oracles import outputs
from samples import STORAGES, sample_for, thinned
from widemargin import LSSVC, SVC, SVDD, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

CLASSIFIERS = [
    SVC(kernel="linear"),
    NuSVC(),
    LSSVC(),
    LinearSVC(),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer"),
]
every_model = pytest.mark.parametrize(
    "model", [*CLASSIFIERS, SVR(), NuSVR(), OneClassSVM(), SVDD(), LinearSVR()], ids=repr
)


def assert_learns_the_same(model, X, y, stored):
    plain, other = (clone(model).fit(rows, y) for rows in (X, stored))
    for fit, rows in [(other, stored), (other, X), (plain, stored)]:
        assert_allclose(outputs(fit, rows), outputs(plain, X), rtol=1e-7, atol=1e-7)


@every_model
def test_any_layout_gives_the_same_function(model):
    X, y = sample_for(model, features=6)
    X = np.round(3 * thinned(X, 0.5))
    for store in STORAGES.values():
        assert_learns_the_same(model, X, y, store(X))


@every_model
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_booleans_are_zeros_and_ones(model, storage):
    X, y = sample_for(model, features=12)
    assert_learns_the_same(model, 1.0 * (X > 0), y, storage(X > 0))


@every_model
def test_read_only_memory_is_enough(model, tmp_path):
    X, y = sample_for(model)
    np.save(tmp_path / "X.npy", X)
    assert_learns_the_same(model, X, y, np.load(tmp_path / "X.npy", mmap_mode="r"))
    frozen = STORAGES["untidy"](X)
    for part in (frozen.data, frozen.indices, frozen.indptr, y):
        part.flags.writeable = False
    assert_learns_the_same(model, X, y, frozen)


@every_model
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_frames_keep_their_names(model, library):
    X, y = sample_for(model)
    frame = library.DataFrame(dict(zip("abcd", X.T, strict=True)))
    named = clone(model).fit(frame, library.Series(y), sample_weight=library.Series(np.ones(90)))
    assert_array_equal(named.feature_names_in_, list("abcd"))
    assert_allclose(outputs(named, frame), outputs(clone(model).fit(X, y), X), atol=1e-7)
    with pytest.raises(ValueError, match="same order"):
        named.predict(frame[list("badc")])
    assert not hasattr(named.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical, pl.Series])
def test_labels_may_be_strings(model, container):
    X, y = sample_for(model)
    names = np.array(["ash", "elm", "oak"])
    named = clone(model).set_params(class_weight={"elm": 1.5}).fit(X, container(names[y].tolist()))
    numbered = clone(model).set_params(class_weight={1: 1.5}).fit(X, y)
    assert_array_equal(named.predict(X), names[numbered.predict(X)])
