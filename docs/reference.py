"""Write reference.md from the docstrings."""

import inspect
from importlib import import_module
from pathlib import Path

MODULES = "widemargin", "widemargin.kernels", "widemargin.theory", "widemargin.plot"


def _signature(name, value):
    parameters = inspect.signature(value).parameters.values()
    shown = [p.replace(annotation=p.empty) for p in parameters]
    return f"{name}{inspect.Signature(shown)}"


def _members(kind):
    """One line for each public method and property that this package defines."""
    for name, member in inspect.getmembers(kind, lambda m: isinstance(m, property) or callable(m)):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        internal = name.startswith(("_", "set_", "prepare")) or name in (
            "formula",
            "points",
            "caution",
        )
        if (
            not internal
            and owner.__module__.startswith("widemargin")
            and member.__doc__
            and not name.endswith("_")
            and not isinstance(member, property)
        ):
            yield f"`{name}`"


def reference():
    """The whole page."""
    parts = ["# API reference", "`make reference` generates this page from the docstrings."]
    for module in map(import_module, MODULES):
        parts.append(f"## {module.__name__}")
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.ismodule(value):
                continue
            head = (
                name
                if inspect.isclass(value) and issubclass(value, str)
                else _signature(name, value)
            )
            parts += [f"### {name}", f"`{head}`", f"```text\n{inspect.getdoc(value)}\n```"]
            if inspect.isclass(value) and hasattr(value, "fit"):
                parts.append(f"Methods: {', '.join(_members(value))}.")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), "utf-8")
