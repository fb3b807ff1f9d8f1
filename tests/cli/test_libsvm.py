"""The three programs, alone and against Debian's libsvm-tools."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file

import widemargin as wm
from widemargin.cli.libsvm import PROGRAMS

peer = pytest.mark.skipif(not shutil.which("svm-train"), reason="needs libsvm-tools")

rng = np.random.default_rng(0)
X = (rng.normal(size=(240, 6)) * (rng.random((240, 6)) < 0.7)).round(3)
X[:120, 5] = 0  # the test rows have a feature that the training rows lack
NOISY = X + 0.4 * rng.normal(size=X.shape)
TARGETS = {
    "two": np.where(NOISY[:, 0] > 0, 1, -1),
    "many": np.array([7, -2, 4, 0])[NOISY[:, :4].argmax(axis=1)],
    "real": (5 + np.sin(NOISY[:, 0]) + X[:, 1]).round(3),
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, y in TARGETS.items():
        dump_svmlight_file(X[:120], y[:120], name, zero_based=False)
        dump_svmlight_file(X[120:], y[120:], f"{name}.t", zero_based=False)


@pytest.fixture
def ours(capsys):
    def ours(command, code=0):
        program, *arguments = command.split()
        found, printed = PROGRAMS[program](arguments), capsys.readouterr()
        assert found == code, printed.err
        return printed.err if code else printed.out

    return ours


def theirs(command):
    return subprocess.run(command.split(), capture_output=True, text=True, check=True).stdout


def header(path):
    lines = Path(path).read_text().partition("\nSV\n")[0].splitlines()
    return {line.split()[0]: line.split()[1:] for line in lines}


def write_precomputed():
    for name, rows in ("kernel", slice(120)), ("kernel.t", slice(120, None)):
        K = np.c_[np.arange(120, 0, -1), (X[rows] @ X[:120].T)[:, ::-1]]
        pairs = (" ".join(f"{k}:{v:.9g}" for k, v in enumerate(row)) for row in K)
        Path(name).write_text("".join(map("{} {}\n".format, TARGETS["many"][rows], pairs)))


@peer
@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("", "two"),
        ("-c 4 -w-1 3 -h 0 -m 10", "two"),
        ("-t 0 -w7 0.5", "many"),
        ("-t 1 -d 2 -r 1 -g 0.5", "many"),
        ("-t 3 -g 0.02", "two"),
        ("-t 4", "kernel"),
        ("-s 1 -n 0.3", "many"),
        ("-s 2 -n 0.2", "two"),
        ("-s 3 -p 0.2 -c 2", "real"),
        ("-s 4 -t 0 -n 0.4", "real"),
    ],
)
def test_both_sides_train_the_same_model_and_read_each_others(ours, flags, name):
    if name == "kernel":
        write_precomputed()
    ours(f"svm-train -e 1e-6 {flags} {name}")
    theirs(f"svm-train -e 1e-6 {flags} {name} peer")
    mine, other = header(f"{name}.model"), header("peer")
    assert list(mine) == list(other)
    assert mine.get("label") == other.get("label")
    assert_allclose(np.array(mine["rho"], float), np.array(other["rho"], float), atol=1e-3)
    for model in f"{name}.model", "peer":
        assert ours(f"svm-predict {name}.t {model} a") == theirs(f"svm-predict {name}.t {model} b")
        assert_allclose(np.loadtxt("a"), np.loadtxt("b"), atol=1e-9)
    ours(f"svm-predict {name}.t {name}.model a")
    assert_allclose(np.loadtxt("a"), np.loadtxt("b"), atol=1e-3)
    if name != "kernel":
        assert_allclose(wm.load_libsvm("peer", 6).predict(X[120:]), np.loadtxt("b"), atol=1e-9)


@peer
@pytest.mark.parametrize("name", ["two", "many"])
def test_probabilities_agree(ours, name):
    tables = []
    for train in ours, theirs:
        train(f"svm-train -b 1 {name} model")
        ours(f"svm-predict -b 1 {name}.t model a")
        theirs(f"svm-predict -b 1 {name}.t model b")
        assert Path("a").read_text().split("\n")[0] == Path("b").read_text().split("\n")[0]
        tables.append(np.loadtxt("b", skiprows=1)[:, 1:])
        # LIBSVM ends its coupling early, at an error of 0.005 / classes.
        assert_allclose(np.loadtxt("a", skiprows=1)[:, 1:], tables[-1], atol=5e-3)
    assert np.abs(tables[0] - tables[1]).mean() < 0.05


@peer
def test_the_noise_scale_and_cross_validation_agree(ours):
    def score(text):
        return float(re.search(r"Cross Validation [\w ]+ = ([\d.]+)", text)[1])

    for flags in "-v 500 many", "-v 500 -s 3 real":  # with one row a fold, shuffling is moot
        command = f"svm-train -q {flags}"
        assert score(ours(command)) == pytest.approx(score(theirs(command)), rel=0.02)
    assert not list(Path().glob("*.model"))
    ours("svm-train -s 3 -b 1 real a")
    theirs("svm-train -s 3 -b 1 real b")
    assert float(*header("a")["probA"]) == pytest.approx(float(*header("b")["probA"]), rel=0.15)
    assert ours("svm-predict -b 1 real.t a out") == theirs("svm-predict -b 1 real.t a out")


@peer
@pytest.mark.parametrize(
    ("model", "name"),
    [
        (wm.SVC(), "two"),
        (wm.LSSVC(kernel=wm.kernels.Gaussian(sigma=2)), "two"),
        (wm.NuSVC(nu=0.3, kernel="poly", break_ties=False), "many"),
        (wm.SVC(class_weight={4: 0}, break_ties=False), "many"),
        (wm.SVR(kernel="linear"), "real"),
        (wm.OneClassSVM(), "two"),
    ],
)
def test_svm_predict_reads_a_saved_estimator(model, name):
    wm.save_libsvm(model.fit(X[:120], TARGETS[name][:120]), "model")
    theirs(f"svm-predict {name}.t model out")
    assert_allclose(np.loadtxt("out"), model.predict(X[120:]), atol=1e-8)


@peer
@pytest.mark.parametrize("flags", ["", "-l 0 -u 3", "-y -1 1"])
def test_scaling_is_the_same_to_the_byte(ours, flags):
    assert ours(f"svm-scale {flags} -s a real") == theirs(f"svm-scale {flags} -s b real")
    assert Path("a").read_bytes() == Path("b").read_bytes()
    assert ours("svm-scale -r b real.t") == theirs("svm-scale -r a real.t")


@peer
def test_a_single_class_is_always_predicted(ours):
    Path("one").write_text("3 1:1\n3 1:2\n")
    ours("svm-train one a")
    theirs("svm-train one b")
    assert Path("a").read_text() == Path("b").read_text()
    assert ours("svm-predict one b out") == theirs("svm-predict one a out")


def test_one_class_probabilities_split_each_side_into_fifths(ours):
    ours("svm-train -s 2 -b 1 two model")
    ours("svm-predict -b 1 two model out")
    assert Path("out").read_text().startswith("label normal outlier\n")
    label, normal, outlier = np.loadtxt("out", skiprows=1).T
    assert_allclose(normal + outlier, 1)
    assert normal[label < 0].max() <= 0.5 <= normal[label > 0].min()
    assert (normal.min(), normal.max()) == (0.001, 0.999)


def test_a_huge_index_costs_nothing(ours):
    Path("huge").write_text("1 0:1\n-1 99999999999999:1\n")
    assert ours("svm-train -q -g 1 huge") == ""
    assert ours("svm-predict huge huge.model out") == "Accuracy = 100% (2/2) (classification)\n"
    assert ours("svm-scale -l 0 huge") == "1 0:1 \n-1 99999999999999:1 \n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("svm-train", "Usage"),
        ("svm-train -z 1 two", "unknown option '-z'"),
        ("svm-train -c 0 two", "-c must be a number above 0, not '0'"),
        ("svm-train -c", "-c must be followed"),
        ("svm-train -wx 2 two", "class label"),
        ("svm-train -s 1 -n 0.99 many", "nu is infeasible"),
        ("svm-train -t 4 two", "needs 0:N"),
        ("svm-train real", "use -s 3"),
        ("svm-train absent", "absent: No such file"),
        ("svm-predict two two out", "two, line 1, column 1"),
        ("svm-scale -s a -r b two", "together"),
        ("svm-scale -l 1 two", "below the upper"),
    ],
)
def test_a_mistake_is_named(ours, command, cause):
    assert cause in ours(command, code=1)


def test_the_programs_do_without_scikit_learn():
    script = """
import sys
from widemargin.cli.libsvm import PROGRAMS
assert not PROGRAMS["svm-scale"](["two"]) and "numba" not in sys.modules
assert not PROGRAMS["svm-train"](["two"]) + PROGRAMS["svm-predict"](["two", "two.model", "out"])
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize(
    "command",
    [
        "svm-train two ./two",
        "svm-predict two.t m m",
        "svm-predict two m two",
        "svm-scale -s two two",
    ],
)
def test_no_program_overwrites_its_input(ours, command):
    ours("svm-train two m")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "would overwrite" in ours(command, 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_cross_validation_with_probabilities_scores_the_likeliest_class(ours):
    # So small a C always votes for the larger class, while the sigmoid still parts the two.
    Path("apart").write_text(
        "".join(f"{k // 30} 1:{k // 30 * 9 + k % 10 / 10}\n" for k in range(40))
    )
    assert "Accuracy = 75%" in ours("svm-train -t 0 -c 1e-5 -v 5 apart")
    assert "Accuracy = 100%" in ours("svm-train -t 0 -c 1e-5 -v 5 -b 1 apart")
