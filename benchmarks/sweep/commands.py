"""Whole processes: LIBSVM's programs against its own, and the others against a short script."""

import shutil
import subprocess
import sys
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.datasets import dump_svmlight_file

from .case import LARGE, MEDIUM, Case, Job, Peer, Sample

OURS = sys.executable, "-m", "widemargin"
MODEST = LARGE, MEDIUM

READ = """
import joblib, numpy as np
table = np.loadtxt("data", delimiter=",", skiprows=1)
X, y = table[:, :-1], table[:, -1]
"""
TRAIN = """
from sklearn import model_selection, pipeline, preprocessing, svm
model = pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC(gamma=0.1))
A, B, a, b = model_selection.train_test_split(X, y, test_size=0.2)
print(model.fit(A, a).score(B, b))
joblib.dump(model.fit(X, y), "model")
"""
PREDICT = "np.savetxt('out', joblib.load('model').predict(X))"
EVALUATE = "print(joblib.load('model').score(X, y))"


def processes(*commands: Any, table: bool = False) -> Job:
    """The last command is timed. The file `data` is a `table` with a header, or LIBSVM's text."""

    def job(data: Sample) -> Any:
        if table and not issparse(data.X):
            header = ",".join([*"abcdefghijkl", "label"])
            np.savetxt("data", np.c_[data.X, data.two], "%.6g", ",", header=header, comments="")
        else:
            dump_svmlight_file(data.X, data.two, "data", zero_based=False)
        run = partial(subprocess.run, check=True, capture_output=True)
        for command in commands[:-1]:
            run(command)
        return partial(run, commands[-1])

    return job


def program(*lines: str) -> Case:
    commands = [line.split() for line in lines]
    peers = [Peer(processes(*commands))] if shutil.which("svm-train") else []
    ours = processes(*([*OURS, *command] for command in commands))
    return Case(f"widemargin {commands[-1][0]}", ours, peers, MODEST)


def command(name: str, lines: list[str], *scripts: str, rows: Any = MODEST) -> Case:
    ours = processes(*([*OURS, *line.split()] for line in lines), table=True)
    theirs = processes(*([sys.executable, "-c", READ + text] for text in scripts), table=True)
    return Case(f"widemargin {name}", ours, [Peer(theirs, (MEDIUM, 0))] if scripts else [], rows)


_tune = "train data --target label -o model"
_train = f"{_tune} --C 1 --gamma 0.1"
CASES = [
    command("train --C 1 --gamma 0.1", [_train], TRAIN),
    command("train --report", [f"{_tune} --report report.html"]),
    command("predict", [_train, "predict model data -o out"], TRAIN, PREDICT),
    command("evaluate", [_train, "evaluate model data"], TRAIN, EVALUATE),
    command("info", [_train, "info model"]),
    program("svm-train -q data model"),
    program("svm-train -q data model", "svm-predict data model out"),
    program("svm-scale -l 0 data"),
]
