"""Virtual support vectors, and shifted images."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn import svm
from sklearn.model_selection import GridSearchCV

from oracles import assert_same_function, dense
from samples import clusters, data_file
from widemargin import LSSVC, SVC, NuSVC, VirtualSVC, image_shifts, kernels

X, y = clusters(features=6, classes=3, distance=4)
SHIFTS = image_shifts((2, 3))


@pytest.mark.parametrize("storage", [np.array, sp.csr_matrix])
@pytest.mark.parametrize("shape", [(3, 4), (3, 4, 2), (1, 5)], ids=str)
@pytest.mark.parametrize("fill", [0, -1])
def test_shifts_move_one_pixel_each_way(storage, shape, fill):
    images = np.random.default_rng(0).integers(256, size=(5, *shape)).astype(np.uint8)
    steps = [(-1, 0), (1, 0), (0, -1), (0, 1)]
    for shift, step in zip(image_shifts(shape, fill=fill), steps, strict=True):
        expected = ndimage.shift(1.0 * images, (0, *step, 0)[: images.ndim], order=0, cval=fill)
        assert_array_equal(dense(shift(storage(images.reshape(5, -1)))), expected.reshape(5, -1))


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_it_is_a_second_fit_with_copies_of_the_support_vectors(storage):
    weights, peer = np.linspace(0.5, 2, len(y)), svm.SVC(gamma=0.2, tol=1e-8)
    support = peer.fit(X, y, weights).support_
    origins = np.r_[np.arange(len(y)), np.tile(support, 4)]
    peer.fit(np.vstack([X, *(shift(X[support]) for shift in SHIFTS)]), y[origins], weights[origins])
    model = VirtualSVC(SVC(gamma=0.2, tol=1e-8), SHIFTS).fit(storage(X), y, weights)
    assert model.n_virtual_ == 4 * len(support)
    assert_same_function(model, peer, X, atol=1e-4)
    assert not hasattr(model.estimator, "support_")


@pytest.mark.parametrize(
    "estimator", [SVC(class_weight="balanced", probability=True), NuSVC(), LSSVC()], ids=repr
)
def test_without_transforms_it_is_the_plain_fit(estimator):
    model = VirtualSVC(estimator, []).fit(X, y)
    assert_same_function(model, estimator.fit(X, y), X)
    assert hasattr(model, "predict_proba") == hasattr(estimator, "predict_proba")


def test_strings_can_be_transformed():
    def backwards(texts):
        return [text[::-1] for text in texts]

    model = VirtualSVC(SVC(kernel=kernels.Spectrum(2)), [backwards]).fit(["abc", "xyz"], [0, 1])
    assert_allclose(model.decision_function(["cba", "zyx"]), [-1, 1])


def test_a_search_reaches_the_inner_kernel():
    model = VirtualSVC(SVC(kernel=kernels.Gaussian(1e3)), SHIFTS)
    search = GridSearchCV(model, {"estimator__kernel__gamma": [1e3, 0.1]}, cv=2).fit(X, y)
    assert search.best_estimator_.estimator_.kernel_ == kernels.Gaussian(0.1)


@pytest.mark.parametrize(
    ("estimator", "transforms", "words"),
    [
        (SVC(kernel="precomputed"), SHIFTS, "precomputed"),
        (SVC(), SHIFTS[0], "list of functions"),
        (SVC(), [np.transpose], "shape"),
        (SVC(), image_shifts((4, 4)), "images"),
        (SVC(), [lambda rows: rows * np.nan], "NaN"),
    ],
)
def test_a_misuse_is_explained(estimator, transforms, words):
    with pytest.raises(ValueError, match=words):
        VirtualSVC(estimator, transforms).fit(X, y)


@pytest.mark.slow
def test_shifts_cut_the_error_on_usps():
    with np.load(data_file("usps.npz")) as usps:
        train, test = (usps["X_train"], usps["y_train"]), (usps["X_test"], usps["y_test"])
    plain = SVC(C=10, gamma=1 / 128)
    virtual = VirtualSVC(plain, image_shifts((16, 16), fill=-1))
    assert 1 - plain.fit(*train).score(*test) == pytest.approx(0.044, abs=0.004)
    assert 1 - virtual.fit(*train).score(*test) <= 0.035
