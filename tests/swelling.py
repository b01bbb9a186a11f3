"""Small files that hold huge tables."""

import io
import json
import zipfile

import polars as pl

from tests.halfspace.support import parquet, workbook


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def edited(sheet, old, new):
    source = zipfile.ZipFile(io.BytesIO(workbook(one=sheet)))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as changed:
        for name in source.namelist():
            changed.writestr(name, source.read(name).replace(old, new))
    return buffer.getvalue()


SWELLING = {
    "JSON Lines with many keys": lambda: lines({f"k{n % 9000}": 1} for n in range(20_000)),
    "JSON with many keys": lambda: json.dumps(
        [{f"k{n % 9000}": 1} for n in range(20_000)]
    ).encode(),
    "sparse ARFF": lambda: (
        b"".join(b"@attribute a%d real\n" % n for n in range(5000))
        + b"@data\n"
        + b"{7 1}\n" * 20_000
    ),
    "xlsx with a stray cell": lambda: workbook(one={"A1": "x", "A2": 1, "ZZ100000": 1}),
    "xlsx with one long text repeated": lambda: edited(
        [["short text", n] for n in range(12_000)], b"short text", b"terms " * 5000
    ),
    "xlsx with a stray cell that it does not declare": lambda: edited(
        {"A1": "x", "B2": 1, "Z900000": 1}, b"A1:Z900000", b"A1:B2"
    ),
    "LIBSVM with a high index": lambda: b"0 1:1 16000000:1\n1 2:1\n",
    "Parquet with one long text repeated": lambda: parquet(
        pl.select(pl.repeat("x" * 10_000, 50_000))
    ),
}
