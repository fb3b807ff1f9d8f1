"""onnxruntime must answer as the model does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone, is_regressor

import widemargin as wm
from widemargin import kernels as k

onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

X, NEW = np.random.default_rng(0).normal(size=(2, 60, 4))
MANY, TWO, z = np.array(list("abcd"))[X.argmax(axis=1)], 7 * (X[:, 0] > 0), np.sin(X[:, 0])
KERNELS = [
    "linear",
    "poly",
    "sigmoid",
    k.Gaussian([0.1, 0.2, 0.3, 0.4]),
    k.KMOD(2, 3),
    k.Laplacian(0.3),
    k.Polynomial(2).normalized() + 2 * k.Gaussian(sigma=3) * k.Linear(),
]
CASES = [
    *((wm.SVDD(kernel=kernel), z) for kernel in KERNELS if kernel != "sigmoid"),
    *((wm.SVR(kernel=kernel), z) for kernel in KERNELS),
    (wm.SVR(epsilon=9), z),
    (wm.LinearSVR(), z),
    (wm.OneClassSVM(), z),
    (wm.SVC(probability=True), TWO),
    (wm.SVC(), TWO > 0),
    (wm.LinearSVC(), TWO),
    (wm.SVC(), MANY),
    (wm.SVC(break_ties=False, decision_function_shape="ovo"), MANY),
    (wm.SVC(multiclass="ovr", class_weight={"a": 0}, decision_function_shape="ovo"), MANY),
    (wm.LSSVC(), MANY),
    (wm.LinearSVC(), MANY),
    (wm.SVCCV(Cs=[1], gammas=[1], cv=2), MANY),
]


@pytest.mark.parametrize(("model", "y"), CASES, ids=range(len(CASES)))
def test_the_outputs_are_the_models(model, y):
    model = clone(model).fit(X, y)
    proto, rows = wm.to_onnx(model), NEW.astype(np.float32)
    onnx.checker.check_model(proto, full_check=True)
    found = runtime.InferenceSession(proto.SerializeToString()).run(None, {"X": rows})
    (assert_allclose if is_regressor(model) else assert_equal)(found[0], model.predict(rows))
    methods = [name for name in ("decision_function", "predict_proba") if hasattr(model, name)]
    for output, name in zip(found[1:], methods, strict=True):
        assert_allclose(output, getattr(model, name)(rows), atol=1e-9)


def test_float64_rows_far_from_the_origin_keep_their_digits(tmp_path):
    model = wm.SVR().fit(X + 1e8, z)
    wm.to_onnx(model, tmp_path / "model.onnx", dtype=np.float64)
    (found,) = runtime.InferenceSession(tmp_path / "model.onnx").run(None, {"X": NEW + 1e8})
    assert_allclose(found, model.predict(NEW + 1e8), atol=1e-9)


@pytest.mark.parametrize(
    ("model", "cause"),
    [(wm.SVC(kernel=k.Fourier(1)), "Fourier"), (wm.SVC(probability=True), "probability=False")],
)
def test_what_cannot_be_expressed_is_refused(model, cause):
    with pytest.raises(ValueError, match=cause):
        wm.to_onnx(model.fit(X, MANY))
