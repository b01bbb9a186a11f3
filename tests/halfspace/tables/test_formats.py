import datetime
import gzip
import io
import json
import math
import zipfile

import polars as pl
import pytest

from halfspace.errors import LimitError
from halfspace.limits import Limits
from halfspace.tables.formats import libsvm
from halfspace.tables.formats.parquet_footer import Footer
from halfspace.tables.values.json_text import parse_json
from tests.halfspace.support import (
    cells,
    fit,
    notes,
    parquet,
    plan_for,
    read,
    refused,
    types,
    uploaded,
    workbook,
)
from tests.halfspace.workbooks import old_workbook, open_workbook

COLUMNS = {"x": [0.1234567890123456, None, 1e-12], "c": ["007", "b c", "007"], "y": ["p", "q", "p"]}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
OBJECTS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
ARFF = """% a comment
@relation t
@attribute x numeric
@ATTRIBUTE 'c' {007,'b c'}
@attribute y {p,q}
@data
0.1234567890123456,007,p
?,'b c',q
{0 1e-12}
"""
FILES = {
    "objects": json.dumps(OBJECTS, indent=1).encode(),
    "lines": "\n\n".join(map(json.dumps, OBJECTS)).encode(),
    "columns": json.dumps(COLUMNS).encode(),
    "wrapped": json.dumps({"count": 3, "data": OBJECTS}).encode(),
    "arrays": json.dumps([list(COLUMNS), *ROWS]).encode(),
    "split": json.dumps({"columns": list(COLUMNS), "index": [0, 1, 2], "data": ROWS}).encode(),
    "pandas": json.dumps({k: dict(enumerate(v)) for k, v in COLUMNS.items()}).encode(),
    "utf-16": json.dumps(OBJECTS).encode("utf-16"),
    "parquet": parquet(pl.DataFrame(COLUMNS)),
    "xlsx": workbook(data=[list(COLUMNS), *ROWS]),
    "xls": old_workbook(data=[list(COLUMNS), *ROWS]),
    "ods": open_workbook(data=[list(COLUMNS), *ROWS]),
    "titled xlsx": workbook(cover=[["Hello"]], data=[["Survey"], [], list(COLUMNS), *ROWS]),
    "arff": ARFF.encode(),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(name, pack):
    assert cells(read(pack(FILES[name]))) == COLUMNS


@pytest.mark.parametrize("name", ["objects", "parquet", "xlsx", "ods"])
def test_a_file_cut_short_is_refused(name):
    with refused("bad_json" if name == "objects" else "unreadable_file"):
        read(FILES[name][:-20])


FOREIGN = {
    "PDF": b"%PDF-1.7\n",
    "SPSS": b"$FL2" + b"@(#) SPSS DATA FILE".ljust(60) + b"\x02\0\0\0\xff",
    "Stata": b"<stata_dta><header><release>118</release>\xff",
    "a Stata": b"\x72\x02\x01\0\x03\0",
    "SAS": bytes(12) + b"\xc2\xea\x81\x60\xb3\x14",
    "a SAS": b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!" + b"0" * 30,
    "R data": gzip.compress(b"RDX3\nX\n\0\0\0\x03"),
    "an R data": gzip.compress(b"X\n\0\0\0\x03\0\x04"),
}


@pytest.mark.parametrize("options", [{}, {"encoding": "cp1252"}, {"format": "csv"}], ids=str)
@pytest.mark.parametrize("name", FOREIGN)
def test_other_kinds_of_file_are_named(name, options):
    with refused("unknown_format", name, "save it as CSV or Parquet"):
        read(FOREIGN[name], **options)


@pytest.mark.parametrize("name", ["$FL2", "RDX3", "BZh91", "HEADER RECORD", "ARROW1", "PARE", "PK"])
def test_text_that_starts_like_another_kind_of_file_is_read(name):
    assert cells(read(f"{name},y" + " / 1,a / 2,b" * 10))[name] == [1, 2] * 10


def test_x_and_y_mark_the_label():
    table = read('{"X": [[1, 2], [3, 4]], "y": [true, false]}')
    assert list(types(table)) == ["c1", "c2", "label"]
    assert plan_for(table, label=None).classes == (False, True)
    with refused("ragged_row", "2 rows", "y has 1"):
        read('{"X": [[1, 2], [3, 4]], "y": [true]}')
    with refused("ragged_row", "Row 2"):
        read('{"X": [[1, 2], [3]], "y": [0, 1]}')


def test_json_labels_keep_their_type():
    assert plan_for('[{"x": 1, "y": "1"}, {"x": 2, "y": "2"}]').classes == ("1", "2")
    assert plan_for('[{"x": 1, "y": 1}, {"x": 2, "y": 2}]').classes == (1, 2)


def test_nested_objects_become_dotted_columns():
    fitted = fit('[{"a": {"b": 1}, "y": "p"}, {"a": {"b": 3}, "y": "q"}]')
    assert fitted.encoder.feature_names == ["a.b"]
    assert fitted.rows({"a": {"b": 3}}, {"a.b": 1}) == [[1], [-1]]


def test_a_bad_json_line_is_named():
    with refused("bad_json", "Line 3"):
        read('{"x": 1} / {"x": 2} / {"x": }')


def test_parse_json_takes_what_python_writes():
    value = parse_json(b'\xef\xbb\xbf[NaN, 1e999, -Infinity, "[[["]', 1)
    assert math.isnan(value[0])
    assert value[1:] == [math.inf, -math.inf, "[[["]


@pytest.mark.parametrize("data", [b"", b"{'a': 1}", b'"\\ud800"', b"[1,]"])
def test_parse_json_refuses_bad_json(data):
    with refused("bad_json"):
        parse_json(data, 8)


@pytest.mark.parametrize("depth", [4, 100_000])
def test_json_depth_is_limited(depth):
    assert parse_json(b'[[{"a\\"[[": "\\\\", "b": "]{"}], [[]]]', 3)
    with refused("json_too_deep", "HALFSPACE_MAX_JSON_DEPTH"):
        parse_json(b"[" * depth + b"]" * depth, 3)


def test_parquet_types_carry_over():
    frame = pl.DataFrame(
        {
            "day": [datetime.date(1970, 1, 2), datetime.date(1970, 1, 4)],
            "at": [datetime.datetime(1970, 1, 1, 12, tzinfo=datetime.UTC), None],
            "took": [datetime.timedelta(seconds=90), datetime.timedelta(0)],
            "inner": [{"a": 1}, {"a": 2}],
            "list": [[1], [2]],
            "big": [2**62 + 1, 2**62],
            "y": [True, False],
        }
    )
    fitted = fit(parquet(frame), standardize=False, keep=["at"])
    assert fitted.X.tolist() == [[1, 0.5, 90, 1, 0, 1], [3, 0.5, 0, 2, 1, 0]]
    assert fitted.plan.classes == (False, True)
    assert "'list'" in notes(fitted.table.profile)


def test_a_workbook_names_its_other_sheets():
    data = workbook(train=[["x", "y"], [1, "a"], [2, "b"]], test=[["x", "y"], [3, "a"]])
    assert "'test'" in notes(read(data).profile)
    assert cells(read(data, sheet="Test")) == cells(read(data, sheet="2")) == {"x": [3], "y": ["a"]}
    with refused("unknown_sheet", "Did you mean 'test'"):
        read(data, sheet="tests")


def test_workbook_dates_are_dates():
    days = [[datetime.date(1970, 3, 2), "a"], [datetime.date(1970, 1, 4), "b"]]
    assert fit(workbook(s=[["d", "y"], *days]), standardize=False).X.tolist() == [[60], [3]]


def test_arff_refuses_a_row_of_the_wrong_length():
    with refused("ragged_row", "Line 10"):
        read(ARFF + "1,007")


@pytest.mark.parametrize("block_bytes", [libsvm.BLOCK_BYTES, 4])
def test_libsvm_lists_each_index_as_an_unscaled_column(block_bytes, monkeypatch):
    monkeypatch.setattr(libsvm, "BLOCK_BYTES", block_bytes)
    fitted = fit("# top / +1 qid:3 3:2 1:0.5 # why /  / -1\t2:4  / -1", label=None)
    assert fitted.encoder.feature_names == ["1", "2", "3"]
    assert fitted.X.tolist() == [[0.5, 0, 2], [0, 4, 0], [0, 0, 0]]
    assert (fitted.plan.classes, fitted.y.tolist()) == ((-1, 1), [1, 0, 0])
    assert fitted.table.preview()[:1] == [{"label": 1, "1": 0.5, "3": 2}]


@pytest.mark.parametrize("line", ["1 2:x", "1 2", "1 -2:1", "1 2:1e999", "1 2:1 2:3"])
def test_a_bad_libsvm_pair_is_refused_with_its_place(line):
    with refused("bad_cell", " 3"):
        read(f"1 1:1 / 0 2:1 / {line}")


@pytest.mark.parametrize(
    ("text", "line"),
    [("1,2 1:1 / 0,2 2:1", 1), ("1, 2 1:1 / 0 2:1", 1), ("1 1:1 / 0 2:1 / " * 30 + "1,2 1:1", 61)],
    ids=range(3),
)
def test_several_libsvm_labels_to_a_row_are_refused(text, line):
    with refused("several_labels", f"Line {line} has several labels to a row"):
        read(text)


def zipped(name, data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


BOMBS = {
    "gzip": lambda: gzip.compress(b"1,a\n" * 500_000),
    "zip": lambda: zipped("xl/workbook.xml", b" " * 2_000_000),
    "far cell": lambda: workbook(s={"A1": 1, "Z1000000": 2}),
    "parquet": lambda: parquet(pl.select(x=pl.repeat(1, 1_000_000))),
    "libsvm index": lambda: b"1 99999999999:1\n0 1:1\n",
}


def test_the_size_of_parquet_text_is_known_before_it_is_unpacked():
    texts = pl.DataFrame({"t": [letter * 1_000_000 for letter in "abc"], "n": [1, 2, 3]})
    with uploaded(parquet(texts)) as path:
        assert Footer(path).unpacked_size == pytest.approx(3_000_000, rel=0.01)


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_cannot_ask_for_much_memory(name):
    with pytest.raises(LimitError, match="HALFSPACE_MAX_UNPACKED_BYTES"):
        read(BOMBS[name](), Limits(unpacked_bytes=1_000_000))


@pytest.mark.parametrize("data", ["x,c,y / 1,2,3", *FILES.values()], ids=["csv", *FILES])
def test_columns_are_limited_in_every_format(data):
    with pytest.raises(LimitError, match="HALFSPACE_MAX_COLUMNS"):
        read(data, Limits(columns=2))
