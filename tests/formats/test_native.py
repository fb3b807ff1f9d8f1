"""A saved model comes back the same, and a bad file is refused."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal
from scipy.sparse import csr_array, issparse
from sklearn.base import clone, is_regressor
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import widemargin as wm
from widemargin import kernels as k
from widemargin import theory
from widemargin.formats import archive, records
from widemargin.storage import schema

X = np.random.default_rng(0).normal(size=(45, 4))
y, z = np.array(["a", "b", "c"])[X[:, :3].argmax(axis=1)], X[:, 0] + np.sin(X[:, 1])
METHODS = "predict", "decision_function", "predict_proba", "score_samples"

MODELS = [
    wm.SVC(probability=True, class_weight={"a": 2}, random_state=3),
    *(wm.SVC(multiclass=name) for name in ("dag", "ovr", "crammer_singer", "weston_watkins")),
    wm.SVC(C=np.inf, n_landmarks=44),
    wm.SVC(kernel="linear", class_weight={"a": 0}),
    wm.NuSVC(nu=0.2),
    wm.LSSVC(C="auto"),
    wm.SVR(),
    wm.SVR(epsilon=99),
    wm.NuSVR(),
    wm.LSSVR(C=[1, 2]),
    wm.OneClassSVM(),
    wm.SVDD(kernel="linear"),
    wm.LinearSVC(),
    wm.LinearSVR(),
    wm.VirtualSVC(wm.SVC(), wm.image_shifts((2, 2))),
    wm.SVCCV(Cs=[1, 2], gammas=[0.1], cv=2, param_grid={"loss": ["hinge"]}),
    wm.SVRCV(Cs=np.array([1, 2]), gammas=[0.1], cv=2),
    theory.StructuralRiskSearch(wm.SVC(gamma=0.1), {"C": [1, 2]}),
    theory.RadiusMarginSVC(per_feature=True, max_iter=2),
]
KERNELS = [
    k.Polynomial(2) + 2 * k.Gaussian(sigma=2) * k.Gaussian([1, 2, 3, 4]),
    k.Conformal(k.Linear().normalized(), X[:3], [1, 2, 3]),
    k.KMOD(),
    k.Sigmoid(0.1),
    k.Laplacian(),
    k.Fourier(1),
    k.BSpline(),
]


def fitted(model, rows=X):
    return clone(model).fit(rows, z if is_regressor(model) else y)


def plain(value):
    if hasattr(value, "fit"):
        return repr(value)
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return value.toarray() if issparse(value) else value


def assert_survives(model, rows, tmp_path):
    wm.save(model, tmp_path / "model")
    loaded = wm.load(tmp_path / "model")
    assert repr(loaded) == repr(model)
    for name in METHODS:
        if hasattr(model, name):
            assert_equal(getattr(loaded, name)(rows), getattr(model, name)(rows))
    for name in dir(model):
        if name.endswith("_") and name[0] != "_" and name != "kernel_" and hasattr(model, name):
            assert_equal(plain(getattr(loaded, name)), plain(getattr(model, name)), name)
    return loaded


@pytest.mark.parametrize("model", MODELS + [wm.SVR(kernel=each) for each in KERNELS], ids=repr)
def test_predictions_and_attributes_are_identical(model, tmp_path):
    assert_survives(fitted(model), X + 0.1, tmp_path)


def test_every_public_estimator_and_kernel_has_a_schema():
    public = [getattr(home, name) for home in (wm, theory, k) for name in home.__all__]
    needed = {kind for kind in public if hasattr(kind, "get_params")} - {k.Kernel}
    assert needed <= {
        codec.kind for codec in records.CODECS + schema.CODECS + schema.search_codecs()
    }


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (wm.SVC(), csr_array(X * (X > 0))),
        (wm.SVC(), pd.DataFrame(X, columns=list("pqrs"))),
        (wm.SVC(kernel="precomputed"), X @ X.T),
        (wm.SVDD(kernel="linear"), X + 1e6),
        (wm.SVC(kernel=k.Spectrum(2)), [f"{row[0]:.3f}é\0" for row in X]),
    ],
    ids=["sparse", "named", "precomputed", "far", "text"],
)
def test_every_kind_of_input_survives(model, rows, tmp_path):
    assert_survives(fitted(model, rows), rows, tmp_path)


@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(gamma=0.1),
        wm.LinearSVC(),
        wm.SVCCV(Cs=2, gammas=[1]),
        wm.VirtualSVC(wm.SVC(), wm.image_shifts((2, 2))),
    ],
    ids=repr,
)
def test_a_loaded_model_has_the_same_risk_report(model, tmp_path):
    model = fitted(model)
    loaded = assert_survives(model, X, tmp_path)
    assert str(theory.risk_report(loaded, X, y)) == str(theory.risk_report(model, X, y))


def test_the_device_stays_behind(tmp_path):
    model = fitted(wm.SVC())
    expected = model.decision_function(X)
    wm.save(model.set_params(device="cuda"), tmp_path / "model")
    assert_equal(wm.load(tmp_path / "model").decision_function(X), expected)


def test_code_that_prediction_needs_is_refused_by_name(tmp_path):
    def my_kernel(A, B):
        return A @ B.T

    (tmp_path / "model").write_text("old")
    for model, name in (
        (wm.SVC(kernel=my_kernel), "my_kernel"),
        (make_pipeline(wm.SVC()), "Pipeline"),
    ):
        with pytest.raises(ValueError, match=name):
            wm.save(fitted(model), tmp_path / "model")
    with pytest.raises(ValueError, match="not fitted"):
        wm.save(wm.SVC(), tmp_path / "model")
    assert (tmp_path / "model").read_text() == "old"


def test_code_that_only_training_needs_is_left_out(tmp_path):
    for model in wm.SVCCV(Cs=[1], gammas=[1], cv=KFold(2)), wm.VirtualSVC(wm.SVC(), [np.negative]):
        wm.save(model.fit(X, y), tmp_path / "model")
        loaded = wm.load(tmp_path / "model")
        assert_equal(loaded.predict(X), model.predict(X))
        with pytest.raises(ValueError, match="which a model file does not hold"):
            loaded.fit(X, y)


def test_a_file_of_version_1_still_opens():
    # SVC(kernel=Polynomial(1, 1, 0), C=10) on 0, 2 and 3, so f(x) = x - 1.
    model = wm.load(Path(__file__).parent / "stored" / "version1.wm")
    assert_allclose(model.decision_function([[-1], [4]]), [-2, 3])
    assert model.predict([[-1], [4]]).tolist() == ["no", "yes"]


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    path = tmp_path_factory.mktemp("good") / "model"
    wm.save(fitted(wm.SVC(probability=True), csr_array(X)), path)
    return path


def repacked(good, change, *, seal=True):
    """A copy whose members are changed, with checksums to match if it is sealed."""
    with zipfile.ZipFile(good) as source:
        members = {name: source.read(name) for name in source.namelist()}
    document = json.loads(members["model.json"])
    change(document, members)
    members["model.json"] = json.dumps(document).encode()
    if seal:
        del members["SHA256SUMS"]
        sums = (f"{hashlib.sha256(v).hexdigest()}  {n}\n" for n, v in sorted(members.items()))
        members["SHA256SUMS"] = "".join(sums)
    with zipfile.ZipFile(good.with_name("changed"), "w") as target:
        for name, content in members.items():
            target.writestr(name, content)
    return good.with_name("changed")


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def test_newer_altered_foreign_and_oversized_files_are_told_apart(good, monkeypatch):
    with pytest.raises(ValueError, match=r"newer format version 2.*Upgrade"):
        wm.load(repacked(good, lambda document, _: document.update(version=2), seal=False))
    with pytest.raises(ValueError, match="altered: its checksums"):
        wm.load(repacked(good, lambda d, _: d["model"]["params"].update(C=2), seal=False))
    with pytest.raises(ValueError, match="not plain data"):
        wm.load(repacked(good, lambda _, files: files.update({"arrays/0.npy": npy([{}])})))
    with pytest.raises(ValueError, match="not a widemargin model file"):
        wm.load(__file__)
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="limit is 1,000"):
        wm.load(good)


def test_no_array_may_be_short_or_point_outside(good):
    with zipfile.ZipFile(good) as source:
        arrays = {n: np.load(source.open(n)) for n in source.namelist() if n.endswith(".npy")}
    refused = 0
    for name, array in arrays.items():
        points = array.dtype.kind == "i" and len(array) != 3  # the three step counts do not
        for bad in [array[:-1], *([array * 0 - 1, array + 45] if points else [])]:
            with pytest.raises(ValueError, match="altered"):
                wm.load(repacked(good, lambda _, files, n=name, b=bad: files.update({n: npy(b)})))
            refused += 1
    assert refused > 20


def test_coefficients_out_of_order_never_reach_compiled_code(good):
    def change(document, members):
        name = document["model"]["fitted"]["fit"]["coefficients"]["indices"]["member"]
        members[name] = npy(np.load(io.BytesIO(members[name]))[::-1])

    with pytest.raises(ValueError, match="in the order of the vectors"):
        wm.load(repacked(good, change))


def loads_the_same_or_is_refused(path, expected=None):
    try:
        model = wm.load(path)
    except ValueError as error:
        return str(path) in str(error)
    return expected is None or (model.decision_function(X) == expected).all()


@settings(max_examples=150)
@given(st.data())
def test_a_cut_or_a_flipped_bit_never_gives_another_model(good, data):
    content = bytearray(good.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= 1 << data.draw(st.integers(0, 7))
    good.with_name("hurt").write_bytes(content[: data.draw(st.sampled_from([place, None]))])
    assert loads_the_same_or_is_refused(good.with_name("hurt"), wm.load(good).decision_function(X))


@settings(max_examples=200)
@given(st.data(), st.sampled_from([None, -1, 0, 10**30, 1.5, "x", [], [1], {}, {"$": "os.system"}]))
def test_any_change_to_the_document_loads_or_is_refused(good, data, junk):
    def places(node):
        for key in range(len(node)) if isinstance(node, list) else node:
            yield node, key
            if isinstance(node[key], list | dict):
                yield from places(node[key])

    def change(document, _):
        everywhere = list(places(document))
        node, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
        node[key] = junk

    assert loads_the_same_or_is_refused(repacked(good, change))


@settings(max_examples=100)
@given(st.integers(0, 70), st.sampled_from(b"9(',{ O\\\0"))
def test_any_change_to_an_arrays_header_loads_or_is_refused(good, place, byte):
    def change(_, members):
        members["arrays/0.npy"] = content = bytearray(members["arrays/0.npy"])
        content[place] = byte

    assert loads_the_same_or_is_refused(repacked(good, change))
