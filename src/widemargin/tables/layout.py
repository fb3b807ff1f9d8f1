"""What a user can say about how a file is written. Whatever is None is found from the file."""

from dataclasses import dataclass, field
from typing import Literal

Format = Literal["csv", "excel", "parquet", "libsvm"]
Mark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Layout:
    """Each field is the command-line option of the same name."""

    format: Format | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool = True
    decimal: Mark | None = None
    date_order: DateOrder | None = None
    header_line: int | None = None
    """0 for a file with no header."""
    last_line: int | None = None
    skip_line: tuple[int, ...] = ()
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Conventions:
    """How the training file was read. A new file's options and its own evidence come first."""

    missing: list[str] = field(default_factory=list)
    not_missing: list[str] = field(default_factory=list)
    decimal: Mark | None = None
