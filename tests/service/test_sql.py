"""The SQL export gives /predict's answers in SQLite, DuckDB and PostgreSQL."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
import polars as pl
import psycopg
import pytest
from numpy.testing import assert_allclose

from tests.harness import eventually, expect, refused
from tests.tables import blobs, messages, numbers, of_objects

ODD = 'pay"; DROP TABLE x; -- {0} %s ?'
LEVELS = ["O'Neil'); --", "back\\slash\\", "50% {x} $1", "Zürich 東京", "plain", "two\nlines"]
TYPES = {"age": "DOUBLE PRECISION", ODD: "INTEGER", "joined": "DATE", "seen": "TIMESTAMP"}


def people(rows, seed):
    rng = np.random.default_rng(seed)
    age, pay = rng.normal(40, 12, rows), rng.poisson(3, rows)
    town = rng.integers(len(LEVELS), size=rows)
    joined = rng.integers(-900, 20_000, rows).astype("datetime64[D]")
    seen = rng.integers(1.6e9, 1.7e9, rows).astype("datetime64[s]").astype("datetime64[ms]")
    frame = pl.DataFrame(
        {
            "age": pl.Series(np.where(rng.random(rows) < 0.1, np.nan, age)).fill_nan(None),
            ODD: pay,
            "v0": [None if n % 17 == 0 else LEVELS[each] for n, each in enumerate(town)],
            "joined": joined,
            "seen": seen,
            "price": [f"${each:,.2f}" for each in rng.lognormal(7, 1, rows)],
        }
    )
    odds = (
        np.sin(age / 6) * 2
        + (pay > 3) * (town - 2)
        + 2 * ~np.is_busday(seen.astype("datetime64[D]"))
    )
    frame = frame.with_columns(
        pl.col("joined").cast(str),
        pl.col("seen").dt.strftime("%Y-%m-%d %H:%M:%S"),
    )
    return frame, odds + rng.logistic(size=rows)


@pytest.fixture(scope="module")
def postgres():
    """It will not run as root."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")][0]
    programs = Path(found or pytest.skip("needs PostgreSQL")).parent
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder, **user}
        setup = ["-D", folder, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([programs / "initdb", *setup], check=True, **quiet)
        command = [programs / "postgres", "-D", folder, "-k", folder, "-h", "", "-F"]

        def connect():
            with suppress(psycopg.OperationalError):
                return psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True)

        with subprocess.Popen(command, **quiet) as server:
            try:
                with eventually(connect) as connection:
                    yield connection
            finally:
                server.terminate()


@pytest.fixture
def answers(postgres):
    """Each database's rows for a query over a frame, whose columns are text but for `types`."""

    def run(query, frame, types):
        names = ('"' + name.replace('"', '""') + '"' for name in frame.columns)
        kinds = (types.get(name, "TEXT") for name in frame.columns)
        columns = ", ".join(map(" ".join, zip(names, kinds, strict=True)))
        with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
            for database, mark in (lite, "?"), (duck, "?"), (postgres.cursor(), "%s"):
                database.execute("DROP TABLE IF EXISTS rows_to_score")
                database.execute(f"CREATE TABLE rows_to_score ({columns})")
                insert = f"INSERT INTO rows_to_score VALUES ({', '.join([mark] * frame.width)})"
                database.executemany(insert, frame.rows())
                yield sorted(database.execute(query).fetchall())

    return run


def trained(api, classes, **spec):
    frame, odds = people(900, 0)
    labels = np.array(classes, object)[np.digitize(odds, [0, 2][: len(classes) - 1])].tolist()
    return api.train(api.upload(frame.with_columns(y=pl.Series(labels)).write_csv()), **spec)


def assert_agrees(api, answers, model, frame, types):
    query = api.get(f"/models/{model['id']}/export?format=sql&echo=n").text
    expected = api.predict(model, frame.to_dicts())
    for rows in answers(query, frame.with_row_index("n"), types | {"n": "INTEGER"}):
        assert [row[1] for row in rows] == expected["labels"]
        assert_allclose([row[2:] for row in rows], expected["probabilities"], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("classes", "spec"),
    [
        (["no", "it's"], {"solver": "logistic", "decision": {"class": "it's", "flag": 0.2}}),
        ([False, True], {"solver": "svm", "features": {"degree": 2}}),
        ([1, 2, 3], {"solver": {"name": "logistic", "l1": 2}, "features": {"basis": ["curves"]}}),
        (["a", "b"], {"features": {"basis": ["curves", "rules"]}, "positive": "a"}),
    ],
    ids=["linear", "products", "curves", "rules"],
)
def test_it_agrees_with_predict(api, answers, classes, spec):
    model, fresh = trained(api, classes, validation={"holdout": 0.3}, **spec), people(60, 1)[0]
    blank = pl.DataFrame([dict.fromkeys(fresh.columns)], fresh.schema)
    strange = fresh.head(2).with_columns(v0=pl.Series(["unseen", " PLAIN "]), age=pl.lit(1e9))
    for types in (TYPES, {}):
        frame = pl.concat([fresh, blank, strange])
        assert_agrees(api, answers, model, frame if types else frame.cast(pl.String), types)


def test_dates_with_offsets_and_cells_that_are_blank_in_words(api, answers):
    model, frame = trained(api, [0, 1], solver="logistic"), people(5, 1)[0].cast(pl.String)
    times = "T10:00:00Z", " 23:30:00.25+05:30", " 01:02:03-08", " 07:15", ""
    frame = frame.with_columns(
        seen=pl.Series([f"2021-02-28{time}" for time in times]),
        age=pl.Series(["", "#DIV/0!", " 31 ", "nan", "-4e1"]),
    )
    assert_agrees(api, answers, model, frame, {})


def test_a_cell_that_predict_would_refuse_gets_no_answer(api, answers):
    model, frame = trained(api, [0, 1], solver="logistic"), people(1, 1)[0].cast(pl.String)
    query = api.get(f"/models/{model['id']}/export?format=sql").text
    for name, cell in ("age", "forty"), ("price", "12 kg"), ("joined", "soon"):
        for rows in answers(query, frame.with_columns(pl.lit(cell).alias(name)), {}):
            assert rows == [(None, None, None)]
    for name, cell in ("age", "1-2"), ("age", "."), ("joined", "2024-13-01"), ("age", "e5"):
        query_of = answers(query, frame.with_columns(pl.lit(cell).alias(name)), {})
        assert next(query_of) == [(None, None, None)]  # SQLite's. The others may raise an error.
        query_of.close()


def test_what_it_cannot_carry_is_refused_with_a_job_that_it_can(api):
    rows = [row | {"n": n % 9, "m": n % 7} for n, row in enumerate(messages(200))]
    dataset = api.upload(of_objects(rows))
    model = api.train(dataset, solver="logistic", features={"basis": ["radial"]})
    reply = api.get(f"/models/{model['id']}/export?format=sql")
    advice = '"features": {"text": false, "basis": ["curves", "rules"]}'
    assert refused(422, reply, "'message'", "radial", advice) == "sql_unsupported"
    model = api.train(dataset, features={"text": False, "basis": ["curves", "rules"]})
    assert api.get(f"/models/{model['id']}/export?format=sql").text.startswith("SELECT")


@pytest.mark.parametrize("basis", ["linear", ["curves", "rules"]], ids=str)
def test_onnx_takes_dates_as_days(api, basis):
    model = trained(api, [0, 1], solver="logistic", features={"basis": basis})
    frame = people(3000, 1)[0].with_columns(price=100.0)
    graph = api.get(f"/models/{model['id']}/export?format=onnx").content
    days = pl.col("joined", "seen").str.to_datetime().dt.epoch("s") / 86_400
    cells = frame.with_columns(days, pl.col(ODD).cast(float), pl.col("v0").fill_null(""))
    feed = {each.name: each.to_numpy()[:, None] for each in cells}
    (got,) = onnxruntime.InferenceSession(graph).run(["probabilities"], feed)
    assert_allclose(got, api.predict(model, frame.to_dicts())["probabilities"], atol=1e-9)
    assert expect(200, api.get(f"/models/{model['id']}/effects"))["items"][3]["type"] == "date"


@pytest.mark.parametrize(
    "cells",
    [
        ["1.234,50", "5.736", "800,25", "-2.100", "1.002.100", "0.512", "5.5"],
        ["€1.234,50", "€5.736", "€800,25", "(€13,21)", "12"],
        ["6,251", "1,002,100", "17", "-3,000", "1,5"],
        ["$6,251.20", "($13.21)", "-$4", "$1,5", "$0,512"],
        ["New\xa0York", "New York", "Zu\u0308rich", "Zürich\xa0", "Oslo"],
    ],
    ids=lambda cells: cells[0],
)
def test_cells_are_read_as_training_read_them(api, answers, cells):
    rows = pl.DataFrame({"a": cells * 20, "y": [n % 2 for n in range(len(cells))] * 20})
    model = api.train(api.upload(rows.write_csv()), solver="logistic", validation=None)
    assert_agrees(api, answers, model, pl.DataFrame({"a": cells}), {})
    if model["inputs"][0]["type"] == "number":
        numbers = pl.DataFrame({"a": [5.736, -2.125, 300.0]})
        assert_agrees(api, answers, model, numbers, {"a": "DOUBLE PRECISION"})


def test_a_wide_model_is_exported_up_to_what_postgresql_can_carry(api, postgres):
    X, y = blobs(rows=40, columns=450)
    dataset, spec = api.upload(numbers(X, y)), {"solver": "logistic", "validation": None}
    reply = api.get(f"/models/{api.train(dataset, **spec)['id']}/export?format=sql")
    assert refused(422, reply, "l1") == "sql_unsupported"
    model = api.train(dataset, **spec, features={"drop": [f"x{n}" for n in range(391, 451)]})
    row = X[0, :390].tolist()
    cells = ", ".join(f"{value} AS x{n}" for n, value in enumerate(row, 1))
    query = api.get(f"/models/{model['id']}/export?format=sql").text
    (found,) = postgres.execute(f"WITH rows_to_score AS (SELECT {cells}) {query}")
    assert_allclose(found[1:], api.predict(model, [row])["probabilities"][0], rtol=1e-6)
