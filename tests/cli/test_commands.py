"""The commands, as a user runs them."""

import base64
import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import dump_svmlight_file, load_iris

import widemargin
from widemargin.cli import main
from widemargin.tables import reading

X, Y = load_iris(return_X_y=True)
LABELS = np.array(["setosa", "Versi color", "+1"])[Y]
FIXED = "--C 4 --gamma 0.25"


def write(name, header, *columns):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [header.split(",")] * bool(header) + list(zip(*columns, strict=True))
        )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("iris.csv", "a,b,c,d,kind", *X.T, LABELS)

    def run(line, status=0):
        code = main(line.split())
        out, err = capsys.readouterr()
        assert code == status, err
        return err if status else json.loads(out) if "--json" in line else out

    return run


def predicted(text):
    return [row["prediction"] for row in csv.DictReader(io.StringIO(text))]


def test_train_predict_evaluate_and_info_agree(run):
    summary = run("train iris.csv --target Kind -o m --json")
    assert (summary["held_out"]["rows"], summary["rows"]) == (30, 150)
    assert summary["held_out"]["error"] < 0.15
    assert summary["held_out"]["baseline"]["error"] == pytest.approx(2 / 3)
    assert run("info m --json") == summary == run("train iris.csv -t 5 -o m --json")
    assert "95% confidence" in run("info m")
    wrong = np.sum(predicted(run("predict m iris.csv")) != LABELS)
    assert run("evaluate m iris.csv --json")["errors"] == wrong < 8


@pytest.mark.parametrize("name", ["kind", "d"])
def test_predictions_match_a_scikit_learn_pipeline(run, name):
    from sklearn import compose, pipeline, preprocessing, svm

    scaler = preprocessing.StandardScaler
    if name == "kind":
        run(f"train iris.csv -t kind -o m {FIXED}")
        theirs = pipeline.make_pipeline(scaler(), svm.SVC(C=4, gamma=0.25)).fit(X, LABELS)
        assert predicted(run("predict m iris.csv")) == theirs.predict(X).tolist()
        return
    run(f"train iris.csv -t d --ignore kind -o m {FIXED} --epsilon {0.1 * X[:, 3].std()}")
    inner = pipeline.make_pipeline(scaler(), svm.SVR(C=4, gamma=0.25))
    theirs = compose.TransformedTargetRegressor(inner, transformer=scaler()).fit(X[:, :3], X[:, 3])
    ours = np.array(predicted(run("predict m iris.csv")), float)
    np.testing.assert_allclose(ours, theirs.predict(X[:, :3]), atol=5e-3)


def test_columns_match_by_name_or_else_by_place_and_in_any_pieces(run, monkeypatch):
    run(f"train iris.csv -t kind -o m {FIXED}")
    expected = run("predict m iris.csv")
    monkeypatch.setattr(reading, "PIECE_ROWS", (40, 40))
    write("turned.csv", "D,extra,C,B,A", X[:, 3], Y, *X.T[2::-1])
    write("bare.csv", "", *X.T)
    assert run("predict m turned.csv") == run("predict m bare.csv") == expected
    write("short.csv", "a,b,d", *X.T[:3])
    assert "lacks the column 'c'" in run("predict m short.csv", 1)


def test_unseen_categories_work_and_rows_without_a_target_are_counted(run):
    write("d.csv", "x,colour,y", X[:, 2], ["red", "green"] * 75, ["", "?", *LABELS[2:]])
    assert run(f"train d.csv -t y -o m {FIXED} --json")["rows_without_target"] == 2
    write("new.csv", "x,colour", [1.4, ""], ["blue", "red"])
    assert "'blue'" in run("predict m new.csv -o p.csv --json")["notes"][0]
    assert predicted(Path("p.csv").read_text()) == ["setosa", "Versi color"]


def test_probabilities_and_margins_belong_to_their_classes(run):
    run(f"train iris.csv -t kind -o m {FIXED} --probability")
    first = next(
        csv.DictReader(io.StringIO(run("predict m iris.csv --probabilities --margins --keep a")))
    )
    assert (first["a"], first["prediction"]) == ("5.1", "setosa")
    assert float(first["probability_setosa"]) > 0.8
    assert float(first["margin_setosa"]) > float(first["margin_+1"])


@pytest.mark.parametrize(
    ("options", "machine"),
    [
        ("-t kind --machine nu --gamma 0.3", "NuSVC"),
        ("-t kind --machine least-squares --C 4", "LSSVC"),
        ("-t kind --machine linear --class-weight setosa=2", "LinearSVC"),
        ("-t kind --kernel laplacian --metric f1_macro --class-weight balanced", "SVC"),
        ("-t kind --kernel poly --degree 2 --coef0 1 --group a", "SVC"),
        ("-t kind --kernel rbf(0.2)+linear --time b", "SVC"),
        ("-t kind --select structural-risk --gamma 0.3", "SVC"),
        ("-t kind --n-landmarks 30 --gamma 0.3 --device cpu", "SVC"),
        (f"-t kind --image-shape 2x2 {FIXED}", "VirtualSVC"),
        (f"-t kind --param multiclass=ovr {FIXED}", "SVC"),
        (f"-t d --machine nu {FIXED}", "NuSVR"),
        ("-t d --machine least-squares --metric mae --gamma 0.1", "LSSVR"),
        ("-t d --machine linear --C 1", "LinearSVR"),
        ("--task novelty --nu 0.1", "OneClassSVM"),
        ("--machine svdd", "SVDD"),
    ],
)
def test_every_machine_trains_saves_and_does_well(run, options, machine):
    assert run(f"train iris.csv -o m --json {options}")["model"]["machine"] == machine
    scores = run("evaluate m iris.csv --json")
    assert scores["r2"] > 0.85 if "r2" in scores else scores["error"] < 0.2


def test_a_string_kernel_reads_a_column_of_sequences(run):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACGT"), 8)) + "GGGGGG" * (k % 2) for k in range(40)]
    write("dna.csv", "bases,y", texts, [0, 1] * 20)
    run("train dna.csv -t y -o m --kernel normalized(spectrum(k=3))")
    assert run("evaluate m dna.csv --json")["error"] < 0.1


def test_pairwise_margins_are_named_for_their_pairs(run):
    widemargin.save(widemargin.SVC(decision_function_shape="ovo").fit(X, Y), "m")
    write("bare.csv", "", *X.T)
    header = run("predict m bare.csv --margins").splitlines()[0]
    assert header == "prediction,margin_0_vs_1,margin_0_vs_2,margin_1_vs_2"


def test_libsvm_text_needs_no_target(run):
    dump_svmlight_file(X, Y, "iris.svm", zero_based=False)
    run("train iris.svm -o m")
    assert np.mean(np.array(predicted(run("predict m iris.svm")), int) == Y) > 0.93


def test_an_estimator_saved_from_python_works(run):
    widemargin.save(model := widemargin.SVC().fit(X, LABELS), "m")
    write("bare.csv", "", *X.T)
    assert predicted(run("predict m bare.csv")) == model.predict(X).tolist()
    error = run("evaluate m iris.csv -t kind --json")["error"]
    assert error == pytest.approx(1 - model.score(X, LABELS))
    assert "SVC" in run("info m")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train iris.csv -t knid -o m", "Did you mean 'kind'"),
        ("train iris.csv -o m", "--target"),
        ("train none.csv -t kind -o m", "none.csv does not exist"),
        ("train iris.csv -t kind -o ./iris.csv", "would overwrite"),
        ("train iris.csv -t kind -o m --report m", "would overwrite"),
        ("train iris.csv -t kind -o none/m", "folder that exists"),
        ("train iris.csv -t kind -o m --task regression", "line 2, column 'kind'"),
        ("train iris.csv -t kind -o m --kernel laplacain", "Did you mean 'laplacian'"),
        ("train iris.csv -t kind -o m --kernel linear --gamma 1", "has no 'gamma'"),
        ("train iris.csv -t kind -o m --metric mae", "does not apply"),
        ("train iris.csv -t kind -o m --class-weight setsa=2", "Did you mean 'setosa'"),
        ("train iris.csv -t kind -o m --C -1 --gamma 1", "C"),
        ("train iris.csv -t kind -o m --encoding nonsense", "--encoding"),
        ("train iris.csv -t kind -o m --metric roc_auc_ovr", "needs --probability"),
        ("train iris.csv -t kind -o m --param gamma=wide", "'wide'"),
        ("train iris.csv -t kind -o m --param max_iter=99 --max-time 5", "takes no 'max_iter'"),
        ("train iris.csv -t kind -o m --select structural-risk --max-time 5", "--max-time has no"),
        (f"train iris.csv -t kind -o m {FIXED} --metric f1_macro", "--metric has no effect"),
        (f"train iris.csv -t kind -o m {FIXED} --select structural-risk", "--select has no effect"),
        ("train iris.csv -o m --task novelty --max-time 5", "--max-time has no effect"),
        ("info iris.csv", "iris.csv"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(run, line, message):
    before = Path("iris.csv").read_bytes()
    assert message in run(line, 1).rpartition("error: ")[2]
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_late_fault_leaves_the_old_predictions(run, monkeypatch):
    run(f"train iris.csv -t kind -o m {FIXED}")
    monkeypatch.setattr(reading, "PIECE_ROWS", (40, 40))
    write("bad.csv", "a,b,c,d", [*X[:-1, 0], "oops"], *X.T[1:])
    Path("p.csv").write_text("old")
    assert "bad.csv, line 151, column 'a'" in run("predict m bad.csv -o p.csv", 1)
    assert Path("p.csv").read_text() == "old"


def pictures(page):
    found = re.findall(r'<img alt="(.*?)" src="data:image/svg\+xml;base64,(.*?)"', page)
    return {
        name: "".join(ElementTree.fromstring(base64.b64decode(svg)).itertext())
        for name, svg in found
    }


def test_users_text_stays_text_everywhere(run):
    labels = ["=1+1 $\\frac$", "<script>[/bold]猫", "\x1b[31m"]
    write("odd.csv", "<i>x,y", X[:, 2], np.array(labels)[Y])
    out = run("train odd.csv -t y -o m --report r.html")
    assert "[/bold]" in out
    assert "\x1b" not in out
    page = Path("r.html").read_text("utf-8")
    assert not re.search("<script|<i>|https?:", page)
    assert "&lt;script&gt;" in page
    assert "With probability at least 0.95" in page
    assert list(drawn := pictures(page)) == ["Confusion matrix", "Margins", "Search"]
    assert labels[0] in drawn["Confusion matrix"]
    assert predicted(run("predict m odd.csv"))[0] == "'" + labels[0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (f"-t d {FIXED}", ["Residuals"]),
        (
            "-t kind --select structural-risk --gamma 1",
            ["Confusion matrix", "Margins", "Structural risk"],
        ),
        ("-t kind --machine linear --C 1", ["Confusion matrix", "Margins"]),
        ("--task novelty", []),
    ],
)
def test_the_report_has_the_pictures_that_apply(run, options, expected):
    run(f"train iris.csv -o m --report r.html {options}")
    assert list(pictures(Path("r.html").read_text("utf-8"))) == expected


def test_help_lists_every_command_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "widemargin", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in ("predict", "evaluate", "info", "svm-scale"))
    assert not re.search(r"\| +(numpy|sklearn|pyarrow|rich)\n", done.stderr)


def test_the_words_for_missing_values_outlast_training(run):
    write("d.csv", "region,y", ["NA", "", "EU"] * 20, ["america", "gap", "europe"] * 20)
    run(f"train d.csv -t y -o m {FIXED} --not-missing NA --missing unknown")
    write("new.csv", "region,y", ["NA", "unknown"], ["america", "gap"])
    assert predicted(run("predict m new.csv")) == ["america", "gap"]
    assert run("evaluate m new.csv --json")["errors"] == 0
    assert predicted(run("predict m new.csv --missing NA")) == ["gap", "gap"]


@pytest.mark.parametrize(("low", "option"), [("1,5", ""), ("1,500", "--decimal comma")])
def test_the_decimal_mark_of_training_settles_a_doubt_and_no_more(run, low, option):
    Path("d.csv").write_text("x;y\n" + f"{low};low\n1.500;high\n" * 20)
    run(f"train d.csv -t y -o m {FIXED} {option}")
    Path("new.csv").write_text("x\n1.500\n")
    assert predicted(run("predict m new.csv")) == ["high"]
    assert predicted(run("predict m new.csv --decimal point")) == ["low"]
    Path("new.csv").write_text("x\n1.500\n1.5\n")
    assert predicted(run("predict m new.csv")) == ["low", "low"]


def test_the_date_order_of_training_settles_a_doubt_and_no_more(run):
    days = ["06/01/2024", "13/01/2024", "01/06/2024", "13/06/2024"] * 10
    write("d.csv", "day,y", days, ["winter", "winter", "summer", "summer"] * 10)
    run(f"train d.csv -t y -o m {FIXED}")
    write("new.csv", "Day", ["06/01/2024"])
    assert predicted(run("predict m new.csv")) == ["winter"]
    write("new.csv", "Day", ["06/01/2024", "01/13/2024"])
    assert predicted(run("predict m new.csv")) == ["summer", "winter"]


def test_libsvm_index_1_is_always_an_estimators_first_column(run):
    widemargin.save(model := widemargin.SVC().fit(X, Y), "m")
    dump_svmlight_file(X, Y, "one.svm", zero_based=False)
    assert predicted(run("predict m one.svm")) == model.predict(X).astype(str).tolist()
    dump_svmlight_file(X, Y, "zero.svm", zero_based=True)
    assert "feature 0, and the model's are numbered from 1" in run("predict m zero.svm", 1)


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_a_kept_column_is_copied_as_it_is_written(run, name):
    run(f"train iris.csv -t kind -o m {FIXED}")
    ids = ["NA", "null", "?", "007", ""]
    write("new.csv", "id,a,b,c,d", ids, *X[:5].T)
    pq.write_table(pa.table([ids, *X[:5].T], names=["id", *"abcd"]), "new.parquet")
    rows = csv.DictReader(io.StringIO(run(f"predict m {name} --keep id")))
    assert [row["id"] for row in rows] == ids


def test_an_error_advises_only_options_that_would_help(run):
    write("stray.csv", "a,b,c,d,kind", [*X[:-1, 0], "oops"], *X.T[1:], LABELS)
    assert "--categorical" in run(f"train stray.csv -t kind -o m {FIXED}", 1)
    run(f"train stray.csv -t kind -o m {FIXED} --categorical a")
    of_target = run(f"train stray.csv -t a -o m {FIXED}", 1)
    assert "--task classification" in of_target
    run(f"train iris.csv -t kind -o m {FIXED}")
    assert "--categorical" not in of_target + run("predict m stray.csv", 1)
    widemargin.save(widemargin.SVC().fit(X, Y), "m")
    assert "--target" not in run("predict m iris.csv", 1)


@pytest.mark.parametrize(
    ("param", "value", "grid"),
    [("max_time=5", 5, True), ("verbose=true", True, False), ("gamma=scale", "scale", False)],
)
def test_a_given_parameter_survives_the_tuning_of_others(run, param, value, grid):
    notes = run(f"train iris.csv -t kind -o m --json --param {param}")["notes"]
    assert any("fixed grid" in note for note in notes) == grid
    assert getattr(widemargin.load("m").estimator, param.partition("=")[0]) == value


@pytest.mark.parametrize(
    ("line", "needless"),
    [
        (f"train iris.csv -t kind -o m {FIXED}", ""),
        ("predict m iris.csv", "|widemargin.tables.training"),
        ("evaluate m iris.csv", "|widemargin.tables.training"),
        ("info m", "|numpy|pyarrow"),
    ],
)
def test_a_command_imports_only_what_it_needs(run, line, needless):
    run(f"train iris.csv -t kind -o m {FIXED}")
    command = [sys.executable, "-X", "importtime", "-m", "widemargin", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    always = "pandas.core|matplotlib|clevercsv|sklearn.model_selection"
    assert not re.search(rf"\| +({always}{needless})\n", done.stderr)
