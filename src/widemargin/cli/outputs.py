"""The check on the files that a command is about to write."""

from collections.abc import Iterable
from pathlib import Path

from widemargin.formats.atomic import PathLike


def check_outputs(inputs: Iterable[PathLike], *outputs: PathLike | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy a file."""
    taken = list(map(Path, inputs))
    for path in map(Path, filter(None, outputs)):
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"Cannot write {path}: name a file in a folder that exists.")
        if path.exists() and not path.is_file():
            continue  # a pipe or a terminal, which may well be the input too
        for other in taken:
            both = path.exists() and other.exists()
            if path.resolve() == other.resolve() or (both and path.samefile(other)):
                raise ValueError(f"Writing {path} would overwrite {other}. Choose another name.")
        taken.append(path)
