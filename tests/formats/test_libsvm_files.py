"""LIBSVM's model files and range files, without its programs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import widemargin as wm
from widemargin.formats.libsvm_file import read_model
from widemargin.formats.libsvm_ranges import Ranges

# The machines are 7 against 3: x₁ - 1; 7 against 5: x₂; and 3 against 5: 3x₁ - x₂.
MODEL = """svm_type c_svc
kernel_type linear
nr_class 3
total_sv 3
rho 1 0 0
label 7 3 5
nr_sv 1 1 1
SV
2 0 1:1
-1 3 1:1
1 -1 2:1
"""
RANGES = "y\n0 1\n-5 5\nx\n-1 1\n1 0 10\n3 -2 2\n"
X = np.random.default_rng(0).normal(size=(40, 3))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("libsvm") / "file"

    def written(text):
        path.write_text(text)
        return path

    return written


def test_a_hand_worked_model_has_sorted_classes_and_the_files_ties(written, tmp_path):
    model = wm.load_libsvm(written(MODEL)).set_params(decision_function_shape="ovo")
    wm.save(model, tmp_path / "native")
    wm.save_libsvm(model, tmp_path / "again")
    assert model.classes_.tolist() == [3, 5, 7]
    assert model.decision_function([[2, 1]]).tolist() == [[5, -1, -1]]
    for each in model, wm.load(tmp_path / "native"), wm.load_libsvm(tmp_path / "again"):
        assert each.predict([[2, -1], [0, -1], [0, 1]]).tolist() == [7, 3, 7]  # two ties


def test_the_width_and_the_first_index_are_the_callers(written):
    assert wm.load_libsvm(written(MODEL), 5).coef_.toarray()[0].tolist() == [3, -1, 0, 0, 0]
    assert wm.load_libsvm(written(MODEL), zero_based=True).n_features_in_ == 3
    with pytest.raises(ValueError, match="needs 2 features"):
        wm.load_libsvm(written(MODEL), 1)
    with pytest.raises(ValueError, match="zero_based=True"):
        wm.load_libsvm(written(MODEL.replace(" 1:", " 0:")))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
def test_a_round_trip_keeps_every_digit(kernel, classes, tmp_path):
    rows = X @ X.T if kernel == "precomputed" else X
    model = wm.SVC(kernel=kernel, probability=True).fit(rows, X[:, :classes].argmax(axis=1))
    wm.save_libsvm(model, tmp_path / "model")
    loaded = wm.load_libsvm(tmp_path / "model", rows.shape[1])
    assert_allclose(loaded.decision_function(rows), model.decision_function(rows), atol=1e-9)
    assert_allclose(loaded.predict_proba(rows), model.predict_proba(rows), atol=1e-9)


@pytest.mark.parametrize(
    ("model", "labels", "cause"),
    [
        (wm.SVC(), ["a", "b", "c"], "whole numbers.*'a'"),
        (wm.SVC(multiclass="ovr"), [1, 2, 3], "multiclass='ovo'"),
        (wm.SVC(kernel=wm.kernels.Laplacian()), [1, 2, 3], "no kernel like Laplacian"),
        (wm.SVDD(), [1, 2, 3], "nothing like SVDD"),
    ],
)
def test_what_libsvm_would_misread_is_refused(model, labels, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        wm.save_libsvm(model.fit(X, np.array(labels)[X.argmax(axis=1)]), tmp_path / "model")


def test_a_model_that_is_cut_anywhere_is_refused(written):
    for end in range(len(MODEL)):
        with pytest.raises(ValueError, match="file"):
            read_model(written(MODEL[:end]))


@settings(max_examples=300)
@given(st.data(), st.sampled_from([(MODEL, read_model), (RANGES, Ranges.read)]))
def test_any_change_of_a_word_is_read_or_refused_by_name(written, data, case):
    words = case[0].replace("\n", " \n ").split(" ")
    junk = ["", "\n", "0", "-1", "2", "1e9", "1e999", "nan", "0.5", "4:4", "precomputed", "nu_svr"]
    for _ in range(data.draw(st.integers(1, 2))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from(junk + words))
    message = path = written(" ".join(words))
    try:
        case[1](path)
    except ValueError as error:
        message = error
    assert str(path) in str(message)
