"""The container of a model file: a zip of one JSON document, its arrays, and their checksums."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from widemargin import __version__
from widemargin.formats.atomic import PathLike, replacing

FORMAT, VERSION = "widemargin-model", 1
DOCUMENT, CHECKSUMS = "model.json", "SHA256SUMS"
TABLE_MODEL = "table_model"
"""The kind of the command line's models."""

MOST_BYTES, MOST_DOCUMENT_BYTES, MOST_MEMBERS = 2**32, 2**27, 100_000
"""Unpacked. They keep a small file from filling the memory."""

_UNREADABLE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError


class UnsuitableError(ValueError):
    """A file that may be whole, but is not one for this release to read."""


def write_archive(path: PathLike, model: Any, arrays: Mapping[str, bytes]) -> None:
    """Store a `model` of JSON values. The same model always gives the same bytes."""
    document = {"format": FORMAT, "version": VERSION, "writer": __version__, "model": model}
    members = {DOCUMENT: json.dumps(document, allow_nan=False).encode(), **arrays}
    members[CHECKSUMS] = _checksums(members)
    _check_sizes("This model", {name: len(content) for name, content in members.items()})
    packed = io.BytesIO()  # zipfile seeks, which a pipe cannot
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    with replacing(path) as file:
        file.write(packed.getbuffer())


def read_archive(path: PathLike) -> tuple[Any, dict[str, bytes]]:
    """The model and the arrays that `write_archive` was given."""
    with Path(path).open("rb") as file:
        start = file.peek(8)[:8]
        if not start.startswith(b"PK"):
            hint = "Make one with widemargin.save or `widemargin train`."
            if start == b"svm_type":
                hint = "It is LIBSVM's: use widemargin.load_libsvm or `widemargin svm-predict`."
            raise UnsuitableError(f"{path} is not a widemargin model file. {hint}")
        try:
            with zipfile.ZipFile(file if file.seekable() else io.BytesIO(file.read())) as archive:
                return _unpack(path, archive)
        except UnsuitableError:
            raise
        except (ValueError, *_UNREADABLE) as error:
            raise damaged(path, error) from None


def damaged(path: PathLike, cause: object) -> ValueError:
    """The error for a file that is not as it was written."""
    return ValueError(
        f"{path} is damaged, cut short or altered: {str(cause).rstrip('.')}. "
        "Copy it again from its source, or save the model again."
    )


def _unpack(path: PathLike, archive: zipfile.ZipFile) -> tuple[Any, dict[str, bytes]]:
    sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    _check_sizes(str(path), sizes)

    def read(name: str) -> bytes:
        if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name!r} is packed by an unknown method")
        with archive.open(name) as member:
            return member.read(sizes[name])  # and no more, whatever the stream would unpack to

    document = json.loads(read(DOCUMENT)) if DOCUMENT in sizes else None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UnsuitableError(f"{path} is not a widemargin model file, or is a damaged one.")
    if type(version := document.get("version")) is not int or version < 1:
        raise ValueError("it has no format version")
    if version > VERSION:
        raise UnsuitableError(
            f"{path} has the newer format version {version}, and widemargin {__version__} reads "
            f"up to version {VERSION}. Upgrade widemargin."
        )
    members = {name: read(name) for name in sizes if not name.endswith("/")}
    if members.pop(CHECKSUMS, None) != _checksums(members):
        raise ValueError("its checksums do not match")
    return document.get("model"), members


def _checksums(members: Mapping[str, bytes]) -> bytes:
    """As `sha256sum` writes them."""
    lines = (f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members))
    return "".join(lines).encode()


def _check_sizes(subject: str, sizes: Mapping[str, int]) -> None:
    for found, limit, what in (
        (sum(sizes.values()), MOST_BYTES, "bytes when unpacked"),
        (
            max(sizes.get(DOCUMENT, 0), sizes.get(CHECKSUMS, 0)),
            MOST_DOCUMENT_BYTES,
            "bytes of text",
        ),
        (len(sizes), MOST_MEMBERS, "parts"),
    ):
        if found > limit:
            raise UnsuitableError(
                f"{subject} has {found:,} {what}, and a model file's limit is {limit:,}. "
                "A fit with n_landmarks is smaller."
            )
