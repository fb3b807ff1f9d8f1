"""The `info` command. A trained model's account is plain JSON, so no estimator is loaded for it."""

from pathlib import Path
from typing import Any

from widemargin.cli.startup import importing
from widemargin.cli.terminal import show, show_json
from widemargin.formats.archive import TABLE_MODEL, read_archive
from widemargin.report import sections


def info(path: Path, as_json: bool) -> None:
    """Say what a model is, and how it was made."""
    try:
        summary = _stored(path) or _loaded(path)
        if as_json:
            show_json(summary)
        elif summary.keys() - {"task", "model"}:
            show(sections.training_sections(summary))
        else:
            show([sections.model_section(summary["model"])])
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"The account of the training in {path} is damaged ({error!r}).") from None


def _stored(path: Path) -> dict[str, Any] | None:
    """The summary, unless there is none, or it has a value that JSON lacks."""
    match read_archive(path)[0]:
        case {"$": kind, "state": {"summary": dict(summary)}} if kind == TABLE_MODEL:
            return None if "'$':" in repr(summary) else summary
    return None


def _loaded(path: Path) -> dict[str, Any]:
    with importing():
        from widemargin.cli.files import open_model
        from widemargin.tables.account import describe_model

    model = open_model(path)
    return model.summary or {"task": model.target.task, "model": describe_model(model)}
