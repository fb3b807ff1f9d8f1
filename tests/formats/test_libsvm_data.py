"""LIBSVM's data files, as people write them."""

import bz2
import gzip
import lzma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from widemargin.formats import libsvm_data
from widemargin.formats.libsvm_data import read_libsvm

CLEAN = "1 1:0.5 3:-2\n-1 2:1e-3\n0.25\n"
FINITE = st.floats(allow_nan=False, allow_infinity=False)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "rows.svm"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_libsvm(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t").replace("\n", "  \n\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "# café\n".encode("cp1252") + CLEAN.encode(),
        " +1 qid:7 3:-2. 1:.5 # unsorted 9:9\n-1 qid:7 02:+1E-3\n.25 1:0\n",
        *(module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)),
    ],
    ids=range(12),
)
def test_every_form_gives_the_same_rows(read, content):
    X, y, features = read(content)
    assert X.toarray().tolist() == [[0.5, 0, -2], [0, 0.001, 0], [0, 0, 0]]
    assert (y.tolist(), features.tolist()) == ([1, -1, 0.25], [1, 2, 3])


def test_index_zero_and_a_huge_index_keep_their_meaning(read):
    data = read("1 0:4 999999999999999999:5\n2 7:6\n")
    assert data.features.tolist() == [0, 7, 999999999999999999]
    assert data.over(np.array([3, 7])).toarray().tolist() == [[0, 0], [0, 6]]


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("1 2:1 2:3", 7, "repeats index 2"),
        ("1 2:0,5", 3, "with a point"),
        ("1 2:nan", 3, "not a finite number"),
        ("1 1:1 2:1e999", 7, "not a finite number"),
        ("1 2:1_0", 3, "not a finite number"),
        ("1 -2:1", 3, "whole number"),
        ("1 2: 1", 3, "not a finite number"),
        ("1 2 3", 3, "index:value"),
        ("2:1 3:1", 1, "label first"),
        ("yes 3:1", 1, "numeric label"),
    ],
)
def test_an_error_gives_the_line_and_the_column(read, line, column, cause):
    with pytest.raises(ValueError, match=rf"rows\.svm, line 3, column {column}: .*{cause}"):
        read(f"1 1:1\n\n{line}\n")


def test_empty_and_truncated_files_are_refused(read):
    with pytest.raises(ValueError, match="has no rows"):
        read("# nothing\n")
    with pytest.raises(ValueError, match="cut short"):
        read(gzip.compress(CLEAN.encode())[:-9])


@given(st.lists(st.tuples(FINITE, st.dictionaries(st.integers(0, 10**17), FINITE)), min_size=1))
def test_any_rows_are_read_exactly_however_they_are_chunked(read, rows):
    text = "".join(f"{y!r} {' '.join(f'{k}:{v!r}' for k, v in x.items())}\n" for y, x in rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(libsvm_data, "CHUNK_CHARACTERS", 50)
        X, y, features = read(text)
    assert y.tolist() == [label for label, _ in rows]
    for found, (_, entries) in zip(X.toarray(), rows, strict=True):
        assert found.tolist() == [entries.get(index, 0) for index in features.tolist()]


@settings(max_examples=300)
@given(st.text("0123456789 :.-+e\n\r\t#qid,n\x1c\xa0٣", max_size=25) | st.binary(max_size=25))
def test_any_text_is_read_or_refused_by_name(read, content):
    try:
        data = read(content)
    except ValueError as error:
        message = str(error)
    else:
        message = "rows.svm"
        data.X.check_format(full_check=True)
        assert np.isfinite(data.X.data).all()
    assert "rows.svm" in message
