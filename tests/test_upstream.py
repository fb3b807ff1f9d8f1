"""scikit-learn's own tests of `sklearn.svm`, with our classes in the place of its own.

This file is also the plugin that makes the swap. docs/migrating.md explains the differences.
"""

import os
import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from sklearn import svm

import widemargin

CLASSES = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]

PRIVATE = {
    "test_tweak_params": "it assigns to _dual_coef_",
    "test_gamma_scale": "it reads _gamma",
    "test_svc_raises_error_internal_representation": "it corrupts _n_support",
}
WORDING = {
    "test_negative_sample_weights_mask_all_samples:*": "the error for weights that are all useless",
    "test_negative_weights_svc_leave_just_one_label:*": "the error names the negative weight",
    "test_svc_nonfinite_params:*": "the error for features that overflow",
    "test_linearsvc_parameters:*-l1-hinge": "the error for the L1 penalty with the plain hinge",
    "test_libsvm_convergence_warnings:*": "the warning at max_iter",
    "test_linear_svm_convergence_warnings:*": "the warning at max_iter",
    "test_timeout:*": "the warning at max_iter",
}
DELIBERATE = {
    "test_svr_errors": "a kernel's block of the wrong shape is refused at fit, not at predict",
    "test_negative_weights_svc_leave_two_labels:*": "negative weights are refused",
    "test_negative_weight_equal_coeffs:*": "negative weights are refused",
    "test_bad_input:*": "a dense fit predicts sparse rows",
    "test_sparse_precomputed:*": "a precomputed kernel may be sparse",
    "test_linearsvc_parameters:*-True-l1-squared_hinge": "dual is ignored",
    "test_linearsvc_parameters:*-False-l2-hinge": "dual is ignored",
    "test_svc_invalid_break_ties_param:*": "break_ties goes with either decision_function_shape",
    "test_custom_kernel_not_array_input:SVC": (
        "a callable predicts from the support vectors, and this one is wrong unless both of its "
        "arguments are the same rows"
    ),
    "test_custom_kernel_not_array_input:SVR": (
        "the linear kernel predicts from coef_, so its score differs in the last bit"
    ),
    "test_probability_raises_futurewarning:*": "probability is not deprecated",
    "test_svc_nusvc_probA_probB_deprecated:*": "probA_ and probB_ are not deprecated",
}


def pytest_configure():
    for name in CLASSES:
        setattr(svm, name, getattr(widemargin, name))


@pytest.mark.slow
def test_only_private_parts_wording_and_deliberate_differences_fail(tmp_path):
    folder, here = Path(svm.__file__).parent / "tests", Path(__file__)
    (tmp_path / "pytest.ini").touch()
    paths = [here.parent, Path(widemargin.__file__).parents[1]]
    options = ["-c", "pytest.ini", "-p", here.stem, "-p", "no:cacheprovider", "--tb=no", "-rfE"]
    report = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            *options,
            folder / "test_svm.py",
            folder / "test_sparse.py",
        ],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
        capture_output=True,
        text=True,
        timeout=600,
    ).stdout
    assert re.search(r"\d{3} passed", report), report
    found = re.findall(r"^(?:FAILED|ERROR) .*?::(\w+)(?:\[(.*?)\])?", report, re.MULTILINE)
    failures = {f"{name}:{case}".rstrip(":") for name, case in found}
    assert "test_tweak_params" in failures  # or else the swap did not happen
    known = PRIVATE | WORDING | DELIBERATE
    assert not {name for name in failures if not any(fnmatchcase(name, key) for key in known)}
