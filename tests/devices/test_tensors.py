"""The PyTorch path against the default one, on the CPU device and on any card at hand."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone

from oracles import assert_optimal, outputs
from samples import clusters, sample_for, thinned
from widemargin import LSSVR, SVC, SVCCV, SVR, NuSVC, NuSVR
from widemargin.kernels import KMOD, BSpline, Fourier, Gaussian, Laplacian, Linear, Spectrum

pytestmark = pytest.mark.slow


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA card")
    return torch.device(request.param)


def assert_agree(model, device, X, y, atol=1e-3):
    here = clone(model).set_params(tol=1e-5).fit(X, y)
    there = clone(here).set_params(device=device).fit(X, y)
    assert_allclose(outputs(there, X), outputs(here, X), atol=atol)


@pytest.mark.parametrize("rows", [150, 2600])
@pytest.mark.parametrize(
    "kernel",
    [
        *["linear", "poly", "rbf"],
        *[KMOD(), Laplacian(0.3), Fourier(1).normalized(), BSpline(), Gaussian([1, 0.1, 0, 2])],
        0.5 * Gaussian(0.3) + Linear(),
    ],
    ids=str,
)
def test_every_kernel_gives_the_same_function(device, kernel, rows):
    assert_agree(SVC(kernel=kernel, C=0.3), device, *clusters(rows))


@pytest.mark.parametrize(
    "model",
    [
        *[SVC(multiclass=name) for name in ("ovo", "ovr", "crammer_singer")],
        *[SVR(), NuSVR(), LSSVR(), NuSVC(), SVC(cache_size=1)],
    ],
    ids=str,
)
def test_every_machine_gives_the_same_function_with_cached_rows(device, model):
    X, y = sample_for(model, 2400, features=120)
    model = clone(model).set_params(
        **({"decision_function_shape": "ovo"} if hasattr(model, "multiclass") else {})
    )
    assert_agree(model, device, X, y)


def test_sparse_rows_strings_and_far_offsets_agree(device):
    X, y = clusters(1200, features=30)
    assert_agree(SVC(), device, sp.csr_array(thinned(X, 0.2)), y)
    assert_agree(SVC(gamma=0.1), device, X + 1e9 * (np.arange(1200) % 2)[:, None], y)
    words = ["".join(row) for row in np.where(X > 0, "a", "b")]
    assert_agree(SVC(kernel=Spectrum(3), C=0.01), device, words, y)


def test_lower_matrix_precision_set_by_someone_else_changes_nothing(device):
    import torch

    X, y = clusters(2600, features=64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(device.type):
            model = SVC(gamma=0.02, C=10, device=device).fit(X, y)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_optimal(model, X, y, rounding=2e-4)


def test_a_search_scores_the_same(device):
    X, y = clusters(600, classes=3)
    here = SVCCV(Cs=[1, 10], gammas=[0.1, 1], tol=1e-6).fit(X, y)
    there = clone(here).set_params(device=device).fit(X, y)
    assert_allclose(there.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])


def test_a_fitted_model_holds_no_tensor(device):
    X, y = clusters()
    model = SVC(device=device).fit(X, y)
    predictions = model.predict(X)
    pickled = pickle.dumps(model.set_params(device=None))
    assert b"torch" not in pickled
    assert (pickle.loads(pickled).predict(X) == predictions).all()


def test_a_missing_card_and_a_foreign_kernel_are_errors(device):
    with pytest.raises(RuntimeError, match="CUDA card"):
        SVC(device="cuda:99").fit(*clusters())
    with pytest.raises(ValueError, match="callable"):
        SVC(kernel=lambda A, B: A @ B.T, device=device).fit(*clusters())
