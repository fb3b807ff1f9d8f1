"""A file as people save it reads as the clean one does, or else the message names the way out."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from widemargin.tables import reading, sources
from widemargin.tables.layout import Layout
from widemargin.tables.reading import read_pieces, read_table
from widemargin.tables.sources import Source
from widemargin.tables.values import read_date, read_numbers

CLEAN = "city,mass,day\nZürich,1.5,2024-01-31\nSão Paulo,,2024-02-01\nMálaga,-1250.25,1970-01-02\n"
ROWS = [
    ["Zürich", 1.5, date(2024, 1, 31)],
    ["São Paulo", None, date(2024, 2, 1)],
    ["Málaga", -1250.25, date(1970, 1, 2)],
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", expected=(), **layout):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(Source(tmp_path / name, Layout(**layout)), expected)

    return read


def assert_clean(table):
    city, mass, day = map(table.find, ["city", "mass", "day"] if table.headed else "123")
    assert [table.kind(name) for name in (city, mass, day)] == ["word", "number", "date"]
    assert table.columns[city].to_pylist() == ["Zürich", "São Paulo", "Málaga"]
    np.testing.assert_array_equal(table.numbers(mass), [1.5, np.nan, -1250.25])
    np.testing.assert_array_equal(table.dates(day), [19753, 19754, 1])


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "title": "Survey of cities\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n") + ",,\n",
    "spaces": CLEAN.replace(",", " , "),
    "spaces round quotes": CLEAN.replace("São Paulo", ' "São Paulo" '),
    "capitals": CLEAN.replace("city,mass", "CITY,Mass "),
    "NA": CLEAN.replace(",,", ",NA,"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "thousands": CLEAN.replace("-1250.25", '"-$1,250.25"'),
    "accounts": CLEAN.replace("-1250.25", "(1250.25)"),
    "trailing minus": CLEAN.replace("-1250.25", "1250.25-"),
    "no header": CLEAN.partition("\n")[2],
    "repeated header": CLEAN.replace("Málaga", "city,mass,day\nMálaga"),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
    "month first": CLEAN.replace("2024-01-31", "1/31/24").replace("2024-02-01", "2/1/24"),
    "month's name": CLEAN.replace("2024-01-31", "31-Jan-2024"),
}


@pytest.mark.parametrize("expected", [(), ("mass",)])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read, form, expected):
    assert_clean(read(FORMS[form], expected=expected))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_unless_cut_short(read, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert_clean(read(packed, f"data.csv.{suffix}"))
    with pytest.raises(ValueError, match="damaged or cut short"):
        read(packed[:-12], f"data.csv.{suffix}")


def test_a_zip_of_one_file_is_read(read):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", CLEAN)
    assert_clean(read(packed.getvalue(), "data.zip"))


def test_a_workbook_is_read_and_several_sheets_need_a_choice(read):
    book = openpyxl.Workbook()
    for row in [[], ["Survey"], [], ["city", "mass", "day"], *ROWS]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert_clean(table := read(file.getvalue(), "data.xlsx"))
    assert table.lines.tolist() == [5, 6, 7]
    book.create_sheet("Notes").append(["by me"])
    book.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="--sheet"):
        read(file.getvalue(), "data.xlsx")
    assert_clean(read(file.getvalue(), "data.xlsx", sheet="sheet"))


def test_a_cell_merged_down_a_column_counts_in_each_row(read):
    book = openpyxl.Workbook()
    for row in [[], [None, "a", "b"], [None, 1, "x"], [None, 2], [None, 3], [None, 4, "y"]]:
        book.active.append(row)
    book.active.merge_cells("C3:C4")
    book.save(file := io.BytesIO())
    assert read(file.getvalue(), "data.xlsx").columns["b"].to_pylist() == ["x", "x", None, "y"]


@pytest.mark.parametrize("name", ["text", "the text"])
def test_a_lone_column_of_sentences_is_not_split_at_spaces(read, name):
    table = read(f"{name}\nvery good\nnot good\nquite bad\n", expected=[name])
    assert table.columns[name].to_pylist() == ["very good", "not good", "quite bad"]


def test_parquet_is_read(read):
    columns = dict(zip(["city", "mass", "day"], zip(*ROWS, strict=True), strict=True))
    pq.write_table(pa.table(columns), file := io.BytesIO())
    assert_clean(read(file.getvalue(), "data.parquet"))


def test_a_code_page_is_named(read):
    text = "城市,数量\n" + "北京市朝阳区,1\n上海市浦东新区,2\n广州市天河区,3\n" * 5
    table = read(text.encode("gbk"))
    assert list(table.columns) == ["城市", "数量"]
    assert "--encoding" in table.source.notes[0]


def first_column(table):
    name = next(iter(table.columns))
    return (table.dates(name) if table.kind(name) == "date" else table.numbers(name)).tolist()


@pytest.mark.parametrize(
    ("text", "message", "layout", "values"),
    [
        (
            "a;b\n1.234;x\n5.678;y\n",
            "line 2, column 'a'.*--decimal",
            {"decimal": "comma"},
            [1234, 5678],
        ),
        ('a,b\n"1,234",x\n5,y\n', "line 2, column 'a'.*--decimal", {"decimal": "point"}, [1234, 5]),
        ("a,b\n01/02/1970,x\n", "line 2, column 'a'.*--date-order", {"date_order": "dmy"}, [31]),
        ("a,b\n1,2\n3,4\nTotal,6\n", "line 4.*--last-line 3", {"last_line": 3}, [1, 3]),
        ("a,b\n1,2\n3,4\nby me\n", "line 4.*--last-line 3", {"last_line": 3}, [1, 3]),
        ("a,b\nkg,m\n1,2\n3,4\n", "line 2.*--skip-line 2", {"skip_line": (2,)}, [1, 3]),
        ("a,2024\n1,2\n3,4\n", "line 1.*--header-line", {"header_line": 1}, [1, 3]),
        ('a,b\n1,"x\n3,y\n', "line 2.*--no-quotes", {"quotes": False}, [1, 3]),
        (
            "a,b\n" + "1,x\n" * 9 + "tbc,y\n",
            "line 11, column 'a'.*--missing",
            {"missing": ("tbc",)},
            [1] * 9 + [np.nan],
        ),
    ],
)
def test_a_doubt_names_its_place_and_the_option_that_settles_it(
    read, text, message, layout, values
):
    with pytest.raises(ValueError, match=message):
        first_column(read(text))
    np.testing.assert_array_equal(first_column(read(text, **layout)), values)


def test_a_lone_column_of_decimal_commas_is_not_taken_for_two(read):
    with pytest.raises(ValueError, match="--delimiter"):
        read("x\n1,5\n2,25\n", expected=["x"])
    assert first_column(read("x\n1,5\n2,25\n", expected=["x"], delimiter=";")) == [1.5, 2.25]


def test_another_column_settles_the_decimal_mark(read):
    assert first_column(read("a;b\n1.234;0,5\n5.678;1,25\n")) == [1234, 5678]
    assert first_column(read("a;b\n1.234;0.5\n5.678;1.25\n")) == [1.234, 5.678]


@pytest.mark.parametrize(
    "cells", [("1.5", "2,5", "3.5"), ("13/01/2024", "01/13/2024", "14/01/2024")]
)
def test_a_column_of_two_conventions_is_refused(read, cells):
    with pytest.raises(ValueError, match="line 3"):
        first_column(read("a\tb\n" + "".join(f"{cell}\tx\n" for cell in cells)))


def test_lines_are_counted_across_cells_with_line_breaks(read):
    assert read('a,b\n1,"x\ny"\n\n2,z\n').lines.tolist() == [2, 5]


def test_pieces_hold_every_row_once(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PIECE_ROWS", (7, 7))
    (path := tmp_path / "data.csv").write_text("a,b\n" + "".join(f"{k},x\n" for k in range(100)))
    pieces = [first_column(piece) for piece in read_pieces(Source(path))]
    assert max(map(len, pieces)) == 7
    assert np.concatenate(pieces).tolist() == list(range(100))


def test_limits_are_refused_by_name(read, monkeypatch):
    monkeypatch.setattr(reading, "MOST_CELLS", 5)
    with pytest.raises(ValueError, match="limit of 5 cells"):
        read(CLEAN)
    monkeypatch.setattr(sources, "LONGEST_LINE", 10)
    with pytest.raises(ValueError, match="at most 10 characters"):
        read(CLEAN)


@given(st.floats(-1e15, 1e15), st.sampled_from(["", ",.2f", ".6e", "+.3f"]), st.booleans())
def test_formatted_numbers_read_back(number, style, comma):
    text = format(number, style)
    written = text.translate(str.maketrans(".,", ",.")) if comma else text
    found = read_numbers(pa.array([written]), "comma" if comma else "point")
    assert found[0] == float(text.replace(",", ""))


@given(st.lists(st.text("0123456789.,-+−eE$%() '", max_size=7), min_size=50, max_size=50))
def test_any_text_is_a_number_or_not_whatever_its_neighbours(texts):
    for mark in "point", "comma":
        alone = [read_numbers(pa.array([text]), mark)[0] for text in texts]
        np.testing.assert_array_equal(read_numbers(pa.array(texts), mark), alone)


@given(
    st.dates(date(1969, 1, 1), date(2068, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y"]),
)
def test_formatted_dates_read_back(day, style):
    assert read_date(day.strftime(style), style[1] != "m") == (day - date(1970, 1, 1)).days


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "data.csv"


@given(
    st.lists(st.tuples(st.integers(0, 99), st.text('xyé,;"\n ', max_size=6)), min_size=2),
    st.sampled_from(",;\t|"),
)
def test_what_the_csv_module_writes_reads_back(scratch, rows, delimiter):
    rows = [(number, f"w{text}w") for number, text in rows]
    with scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("a", "b"), *rows])
    table = read_table(Source(scratch), ["b"])
    assert list(zip(table.numbers("a"), table.columns["b"].to_pylist(), strict=True)) == rows


@given(st.binary(max_size=60) | st.text('a1,;."\n\r\t /-:', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_an_error_that_names_the_file(scratch, content):
    scratch.write_bytes(content)
    message = scratch.name
    try:
        table = read_table(Source(scratch))
        for name in table.columns:
            {"number": table.numbers, "date": table.dates, "word": table.words}[table.kind(name)](
                name
            )
    except ValueError as error:
        message = str(error)
    assert scratch.name in message


def test_libsvm_text_may_be_zipped(read):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows", "1 1:0.5\n-1 2:3\n")
    table = read(packed.getvalue(), "rows.zip")
    assert table.indexed.X.toarray().tolist() == [[0.5, 0], [0, 3]]


def test_lines_are_left_out_of_libsvm_text_and_parquet(read, monkeypatch):
    text = "# rows\n2 1:1\nunits\n\n5 1:1\n6 1:1\nthe end\n"
    table = read(text, "rows", skip_line=(3,), last_line=5)
    assert table.numbers("label").tolist() == table.lines.tolist() == [2, 5]
    monkeypatch.setattr(reading, "PIECE_ROWS", (2, 2))
    pq.write_table(pa.table({"n": range(1, 10)}), file := io.BytesIO())
    table = read(file.getvalue(), "rows.parquet", skip_line=(1, 3, 4), last_line=5)
    assert table.numbers("n").tolist() == table.lines.tolist() == [2, 5]
    with pytest.raises(ValueError, match="--header-line has no effect"):
        read(text, "rows", header_line=1)
