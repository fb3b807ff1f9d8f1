"""The package works as it is shipped."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIT = """
import widemargin
X, y = [[0.0], [1.0], [4.0], [5.0]], [0, 0, 1, 1]
assert widemargin.SVC().fit(X, y).predict(X).tolist() == y
assert widemargin.SVR().fit(X, y).score(X, y) > 0.9
print(widemargin.__file__)
"""


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def site(tmp_path):
    """A folder outside the checkout, with a freshly built wheel installed in it."""
    offline = ["--no-deps", "--no-index"]
    python("-m", "pip", "wheel", *offline, "--no-build-isolation", "-w", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("widemargin-*-py3-none-any.whl")
    python("-m", "pip", "install", *offline, "--no-compile", "--target", tmp_path / "site", wheel)
    return tmp_path / "site"


def assert_fits(site, home):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    own = {"PYTHONPATH": str(site), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    assert Path(python("-c", FIT, cwd=site.parent, env=inherited | own)).is_relative_to(site)


@pytest.mark.slow
def test_a_wheel_fits_and_keeps_its_compiled_code(site, tmp_path):
    assert (site / "widemargin" / "py.typed").exists()
    assert not list(site.rglob("*.nbi")), "the wheel must not ship compiled code"
    assert_fits(site, home=tmp_path)
    assert list(site.rglob("*.nbi"))


@pytest.mark.slow
def test_a_wheel_fits_with_nowhere_to_write(site, tmp_path):
    # Permissions do not stop root, so plain files also stand where cache folders would go.
    home = tmp_path / "home"
    home.touch()
    for folder in {source.parent for source in site.rglob("*.py")}:
        (folder / "__pycache__").touch()
        folder.chmod(0o555)
    assert_fits(site, home)
    assert not list(tmp_path.rglob("*.nbi"))


def test_the_demo_reads_digits_well(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"))
    assert float(re.search(r"Held-out error: ([\d.]+)%", capsys.readouterr().out)[1]) < 2
