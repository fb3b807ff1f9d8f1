"""Imports point one way."""

import ast
from pathlib import Path

import pytest

import widemargin

ROOT = Path(widemargin.__file__).parent
# Each may import only what comes before it.
LAYERS = [
    *["runtime", "tiles", "kernels", "gram", "devices", "solvers", "machines", "formats"],
    *[
        "estimators",
        "selection",
        "theory",
        "plot",
        "tables",
        "storage",
        "report",
        "cli",
        "__main__",
    ],
]
SOURCES = sorted(path for path in ROOT.rglob("*.py") if path != ROOT / "__init__.py")


def layer_of(path):
    return path.relative_to(ROOT).parts[0].removesuffix(".py")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", sorted(set(map(layer_of, SOURCES))))
def test_a_layer_imports_only_from_those_below_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in (path for path in SOURCES if layer_of(path) == layer):
        for package, *rest in imports_of(path):
            if package == "widemargin" and rest and rest[0] in LAYERS:
                assert rest[0] in allowed, f"{path.name} imports {rest[0]}"
            if package == "sklearn":
                assert "estimators" in allowed, (
                    f"{path.name} imports scikit-learn, which is slow to load"
                )
