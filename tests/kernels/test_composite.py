"""Kernels made of others, and tuning their parts."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.model_selection import GridSearchCV, cross_val_score

from oracles import gram
from samples import clusters, sample_for
from widemargin import LSSVR, SVC, NuSVC
from widemargin.kernels import KMOD, Conformal, Gaussian, Laplacian, Linear, Sigmoid, Spectrum

X, y = clusters()


@pytest.mark.parametrize("estimator", [SVC, NuSVC, LSSVR])
@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("kernel__gamma", Gaussian),
        ("kernel__gamma", Laplacian),
        ("kernel__sigma", lambda value: KMOD(sigma=value)),
        ("kernel__right__kernel__gamma", lambda value: Laplacian(9) + 2 * Gaussian(value)),
    ],
)
def test_a_search_really_changes_the_kernel(estimator, name, build):
    X, y = sample_for(estimator)
    model, values = estimator(kernel=build(1.0)), [0.1, 30]
    search = GridSearchCV(model, {name: values}, cv=2).fit(X, y)
    expected = [cross_val_score(estimator(kernel=build(v)), X, y, cv=2).mean() for v in values]
    assert expected[0] != expected[1]
    assert_allclose(search.cv_results_["mean_test_score"], expected)
    assert search.best_estimator_.get_params()[name] == search.best_params_[name]
    assert model.kernel == build(1.0)


def test_a_new_gamma_replaces_a_sigma():
    assert SVC(kernel=Gaussian(sigma=2)).set_params(kernel__gamma=3).kernel == Gaussian(3)


@pytest.mark.parametrize("kernel", ["rbf", Linear(), Gaussian() + Linear()], ids=repr)
def test_a_parameter_that_the_kernel_lacks_is_refused(kernel):
    with pytest.raises(ValueError, match="gamma"):
        SVC(kernel=kernel).set_params(kernel__gamma=1)


@pytest.mark.parametrize("factor", [0, -1, np.inf])
def test_a_multiple_must_be_positive(factor):
    with pytest.raises(ValueError, match="factor"):
        factor * Gaussian()


def test_strings_and_numbers_do_not_mix():
    with pytest.raises(ValueError, match="strings"):
        Spectrum() + Gaussian()


def test_normalisation_leaves_a_zero_row_at_the_origin():
    assert_allclose(Linear().normalized()([[0, 0], [3, 4]]), [[0, 0], [0, 1]])


def test_an_indefinite_part_voids_the_duality_gap():
    assert np.isnan(SVC(kernel=Gaussian() + Sigmoid()).fit(X, y).duality_gap_).all()


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_conformal_rescaling_centres_on_the_support_vectors(storage):
    peer = svm.SVC(gamma=0.3, tol=1e-8).fit(X, y)
    heights = gram(X, peer.support_vectors_, gamma=2) @ np.abs(peer.dual_coef_[0])
    heights /= np.sqrt(np.mean(heights[peer.support_] ** 2))
    kernel = Conformal.from_classifier(SVC(gamma=0.3).fit(storage(X), y), tau=0.5)
    assert_allclose(kernel(X), np.outer(heights, heights) * gram(X, X, gamma=0.3), atol=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_default_conformal_kernel_is_about_as_accurate_as_its_source(classes):
    X, y = clusters(1400, classes=classes, distance=3)
    plain = SVC().fit(X[:400], y[:400])
    second = SVC(kernel=Conformal.from_classifier(plain)).fit(X[:400], y[:400])
    assert second.score(X[400:], y[400:]) >= plain.score(X[400:], y[400:]) - 0.03


def test_conformal_keeps_its_own_copy_of_the_centres():
    centres = X[:3].copy()
    kernel = Conformal(Gaussian(), centres, np.ones(3))
    before = kernel(X)
    centres += 1
    assert_array_equal(kernel(X), before)
