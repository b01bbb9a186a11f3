"""A file is read alike however many parts it falls into, and one that swells is refused."""

import gzip
import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from msgspec import structs

from halfspace.limits import Limits
from halfspace.tables import dataset, frames
from halfspace.tables.formats import arff, csv_blocks, jsonl, libsvm
from halfspace.tables.inference import tally
from tests.halfspace.support import (
    Storage,
    cells,
    fit,
    notes,
    parquet,
    read,
    refused,
    stored,
    types,
)
from tests.swelling import SWELLING, lines

ROWS = 1500


def orders():
    """With what is rare in a column at the very end."""
    rng = np.random.default_rng(0)
    start = datetime(2024, 1, 1)
    return [
        {
            "id": n + 1,
            "at": str(start + timedelta(seconds=int(rng.integers(10**7)))),
            "email": f"user{n}@example.com" if n % 50 else None,
            "amount": round(float(rng.lognormal(3)), 2 if n < ROWS - 1 else 5) if n % 9 else None,
            "price": f"${rng.integers(10**4):,}" if n < ROWS - 2 else "ask",
            "zip": str(10_000 + n % 20) if n < ROWS - 1 else "01234",
            "plan": ["basic", "pro", "Team ×3"][n % 3] if n != 700 else "PRO",
            "paid": bool(n % 2),
        }
        for n in range(ROWS)
    ]


def as_arff(frame):
    kinds = {"id": "integer", "at": "date 'yyyy-MM-dd HH:mm:ss'", "amount": "real", "price": "real"}
    kinds["plan"] = "{basic,pro,'Team ×3'}"
    header = "".join(f"@attribute {name} {kinds.get(name, 'string')}\n" for name in frame.columns)
    frame = frame.with_columns(pl.col("price").str.replace_all("[$,]", ""))
    body = frame.write_csv(include_header=False, quote_char="'", null_value="?")
    return f"@relation r\n{header}@data\n{body}".encode()


def small_parts(monkeypatch):
    for module, name in (
        (csv_blocks, "BLOCK_BYTES"),
        (jsonl, "BLOCK_BYTES"),
        (libsvm, "BLOCK_BYTES"),
    ):
        monkeypatch.setattr(module, name, 4000)
    monkeypatch.setattr(arff, "BLOCK_CHARACTERS", 8000)
    monkeypatch.setattr(frames, "_BATCH_CELLS", 1000)
    monkeypatch.setattr(dataset, "_FEWEST_ROWS", 200)


def described(table):
    return [structs.replace(column, text_bytes=0) for column in table.profile.columns]


WRITERS = {
    "csv": lambda rows: pl.DataFrame(rows).write_csv().encode(),
    "jsonl": lines,
    "parquet": lambda rows: parquet(
        pl.DataFrame(rows).with_columns(pl.col("at").str.to_datetime())
    ),
    "arff": lambda rows: as_arff(pl.DataFrame(rows)),
}


@pytest.mark.parametrize("form", WRITERS)
def test_many_parts_give_what_one_does(monkeypatch, form):
    content = WRITERS[form](orders())
    whole = read(content)
    small_parts(monkeypatch)
    parted = stored(content)
    assert len(parted.layout.part_rows) > 10
    assert (described(parted), parted.profile.notes) == (described(whole), whole.profile.notes)
    assert cells(parted.load()) == cells(whole)
    assert [row for table in parted.tables() for row in table.preview()] == whole.preview()
    found = {column.name: column for column in whole.profile.columns}
    assert [found[name].ignore for name in ("id", "email", "at")] == ["identifier"] * 2 + [None]
    assert (found["at"].type, found["zip"].distinct, found["plan"].distinct) == ("date", 21, 3)
    assert (found["email"].missing, found["amount"].missing) == (30, 167)
    assert "Row 1499" in found["price"].problem[1]


def test_columns_with_too_many_values_to_count_are_typed_as_others_are(monkeypatch):
    content = WRITERS["csv"](orders())
    whole = read(content, Limits(classes=30))
    small_parts(monkeypatch)
    monkeypatch.setattr(tally, "_MOST_VALUES", 400)
    for exact, sampled in zip(
        described(whole), described(read(content, Limits(classes=30))), strict=True
    ):
        assert structs.replace(sampled, distinct=exact.distinct) == exact
        assert (sampled.distinct or 0) == pytest.approx(exact.distinct or 0, rel=0.1)


@pytest.mark.parametrize(
    "late",
    [
        {"x": 1, "c": "a", "new": 5},
        {"x": "many", "c": "a"},
        {"x": 2**53 + 1, "c": "a"},
        {"x": float("nan"), "c": None},
        {"c": 'say "x": null'},
        {"x": 1, "c": {}},
        {"x": 1, "c": [1, "a"]},
        {"x": 1, "c": "a", "odd\\": 1},
        {"x": 1, "c": "a", "o": {"p": {"q": True}, "r": None}},
        {"x": 1, "c": "a", "o": None},
        {"x": 1, "c": "a", "o": {"p": {"q": True, "s": 1}}},
    ],
    ids=range(11),
)
def test_json_lines_are_read_as_the_same_rows_in_a_list_are(monkeypatch, late):
    usual = [{"x": n, "c": "ab"[n % 2]} for n in range(900)]
    if "o" in late:
        usual = [row | {"o": {"p": {"q": False}}} for row in usual]
    rows = [*usual, late, *usual, late]
    small_parts(monkeypatch)
    listed, lined = read(json.dumps(rows).encode()), read(lines(rows))
    assert (cells(lined), described(lined)) == (cells(listed), described(listed))
    assert sorted(lined.profile.notes) == sorted(listed.profile.notes)


def test_a_late_key_is_found_however_it_is_spaced(monkeypatch):
    small_parts(monkeypatch)
    assert cells(read(lines([{"x": 1}] * 2000) + b'{"x": 1, "n" :3}\n'))["n"][-1] == 3


MANY = range(100_000, 106_000)
DAYS = [f"0{n % 9 + 1}/02/2024 {n // 60 % 24}:{n % 60:02}:{n // 1440 % 60:02}" for n in MANY]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        *(([word if n % 3 else n for n in MANY], "category") for word in ("unknown", "ask", "x")),
        ([*MANY, "012345"], "category"),
        ([*MANY, 2**60 + 1], "category"),
        ([*DAYS, "13/02/2024 0:00:00"], "date"),
    ],
    ids=range(6),
)
def test_common_values_and_telling_ones_count_among_too_many_to_keep(monkeypatch, values, kind):
    small_parts(monkeypatch)
    monkeypatch.setattr(tally, "_MOST_VALUES", 400)
    text = "x,y\n" + "".join(f"{value},a\n" for value in values)
    column = read(text.encode(), Limits(classes=30)).profile.columns[0]
    assert (column.type, column.problem) == (kind, ())


def test_a_column_gets_one_note_however_many_parts_earn_it(monkeypatch):
    small_parts(monkeypatch)
    batch = fit("x,y / 1,a / 2,b").batch(b"x,z\n" + b"".join(b"%d,a\n" % n for n in MANY))
    assert [len(chunk.notes) for chunk in batch.chunks()][:3] == [1, 0, 0]


def test_a_fault_deep_in_a_file_is_named_by_its_place(monkeypatch):
    small_parts(monkeypatch)
    with refused("bad_json", "Line 2,001"):
        read(lines([{"x": 1}] * 2000) + b'{"x": 1,}\n')
    with refused("bad_cell", "Row 3,001", "twice"):
        read(b"1 1:1 2:1\n" * 3000 + b"0 2:1 2:1\n")
    fitted = fit("x,y / 1,a / 2,b")
    with refused("bad_cell", "Row 5001", "'oops'"):
        fitted.file(b"x,z\n" + b"1.5,a\n" * 5000 + b"oops,a\n")


def test_totals_are_skipped_after_many_parts(monkeypatch):
    small_parts(monkeypatch)
    table = read(b"who,n\n" + b"ann,2\nbob,3\n" * 2000 + b"Total,10000\n")
    assert (table.rows, "closing row" in notes(table.profile)) == (4000, True)
    assert read(b"rating,n\nAverage,1\n" + b"Good,2\n" * 4000 + b"Average,\n").rows == 4002


def test_libsvm_parts_are_as_wide_as_the_widest(monkeypatch):
    small_parts(monkeypatch)
    table = read(b"1 1:1 2:3\n" * 2000 + b"0 0:2 7:5\n")
    assert (table.block.shape, table.profile.first_index) == ((2001, 8), 0)
    assert table.preview()[-2:] == [{"label": 1, "1": 1, "2": 3}, {"label": 0, "0": 2, "7": 5}]


def test_a_model_reads_only_the_keys_that_it_uses():
    rows = [{"x": n % 5, f"key{n}": 1} for n in range(30_000)]
    assert len(fit("x,y / 1,a / 2,b").file(lines(rows))) == len(rows)


def test_only_the_columns_asked_for_are_loaded():
    storage = Storage()
    found = stored("a,B,c / 1,x,2 / 3,y,4", storage=storage).only(["b", "c"]).load()
    assert types(found).keys() == {"a", "B", "c"}
    assert cells(found) == {"B": ["x", "y"], "c": [2, 4]}


@pytest.mark.parametrize("kind", SWELLING)
def test_a_small_file_that_holds_a_huge_table_is_refused(kind):
    with refused("too_large_unpacked", "HALFSPACE_MAX_EXPANSION"):
        read(SWELLING[kind]())


def test_the_limit_on_swelling_can_be_set():
    packed = gzip.compress(b"x,y\n" + b"1,a\n2,b\n" * 300_000)
    assert stored(packed).rows == 600_000
    with refused("too_large_unpacked", "HALFSPACE_MAX_EXPANSION"):
        read(packed, Limits(expansion=1))
