"""The `train` command."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from widemargin.cli.files import open_data, tell_notes
from widemargin.cli.outputs import check_outputs
from widemargin.cli.startup import importing
from widemargin.cli.terminal import say, show, show_json
from widemargin.formats.atomic import replacing
from widemargin.report import sections
from widemargin.storage import save
from widemargin.tables.layout import Layout
from widemargin.tables.reading import read_table
from widemargin.tables.settings import Settings
from widemargin.tables.training import Training


def train(
    data: Path,
    output: Path,
    report: Path | None,
    settings: Settings,
    layout: Layout,
    as_json: bool,
    warned: list[str],
) -> None:
    """Train, save, and give an account."""
    source = open_data(data, layout)
    check_outputs([data], output, report)
    say(f"Reading {data}")
    try:
        table = read_table(source, [settings.target] if settings.target else [])
        with redirect_stdout(sys.stderr):  # where a verbose estimator's progress belongs
            model, trial = Training(table, settings, say, verbose=sys.stderr.isatty()).run()
    except ValueError:
        tell_notes(source)
        raise
    except RuntimeError as error:
        if not settings.device:
            raise
        raise ValueError(f"--device {settings.device}: {error}") from None
    model.summary["notes"] += warned
    save(model, output)
    say(f"Wrote {output}")
    if as_json:
        show_json(model.summary)
    else:
        show(sections.training_sections(model.summary))
    if report:
        with importing():
            from widemargin.report.page import render

        page = render(model.summary, trial)
        with replacing(report) as file:
            file.write(page.encode(errors="backslashreplace"))
        say(f"Wrote {report}")
