"""Reading a file that may be compressed."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from xopen import xopen

from widemargin.formats.atomic import PathLike


@contextmanager
def unpacked(path: PathLike) -> Iterator[BufferedReader]:
    """The bytes of a file or a pipe: plain, gzip, bzip2, xz, Zstandard, or alone in a zip."""
    with Path(path).open("rb") as file:
        try:
            zipped = Path(path).suffix.lower() == ".zip"
            with _only_member(file) if zipped else xopen(file, "rb", threads=0) as stream:
                yield cast(BufferedReader, stream)  # each of them can peek
        except (ValueError, MemoryError):
            raise
        except Exception as error:  # each compression has errors of its own
            raise cut_short(path, error) from error


def cut_short(path: PathLike, error: Exception) -> ValueError:
    """An error for a file that a library could not unpack."""
    return ValueError(f"{path} is damaged or cut short ({error}). Get it again.")


def _only_member(file: IO[bytes]) -> IO[bytes]:
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        if len(names) != 1:
            raise ValueError(f"{file.name} holds {len(names)} files. Unpack the one you want.")
        return archive.open(names[0])
