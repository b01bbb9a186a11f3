"""Whatever arrives is read or refused. HALFSPACE_FUZZ_EXAMPLES makes the run longer."""

import csv
import io
import json
import os
from contextlib import suppress

import numpy as np
import orjson
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from halfspace.errors import HalfspaceError
from tests.halfspace.support import cells, fit, read
from tests.tables import of_objects

EXAMPLES = int(os.environ.get("HALFSPACE_FUZZ_EXAMPLES", "60"))
seeded = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

CELLS = st.sampled_from(
    [
        *("", " ", "x", "c", "y", "a", "A", "red", "NA", "?", "#", "# x", "Total", "é", "\0", "²"),
        *("0", "1", "2", "007", "1.5", "1,5", "1,234", "1e999", "1e-320", "1e150", "9" * 30, "$5"),
        *("2024-01-31", "01/02/2024", "1:1", "3:2", '"', '"a,b"', "'", "{0 1}", "\r", "\ufeff"),
    ]
)
STARTS = ["", "x,c,y\n", "sep=;\n", "1 1:1\n", "@attribute x real\n@attribute y {a}\n@data\n"]
TEXTS = st.builds(
    lambda start, mark, rows: start + "\n".join(mark.join(row) for row in rows),
    st.sampled_from(STARTS),
    st.sampled_from(",,,; \t"),
    st.integers(1, 4).flatmap(
        lambda width: (
            st.lists(st.lists(CELLS, min_size=width, max_size=width), max_size=7)
            | st.lists(st.lists(CELLS, max_size=width), max_size=7)
        )
    ),
)
KEYS = st.sampled_from(["x", "c", "y", "X", "", "0", "1", "columns"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | CELLS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=10,
)
DOCUMENTS = VALUES | st.lists(st.dictionaries(KEYS, VALUES, max_size=3), max_size=4)
# Tables that are well formed but for a few cells, so that reading goes all the way through.
SOUND_OBJECTS = st.lists(
    st.fixed_dictionaries(
        {"x": st.integers(0, 9), "c": CELLS, "1": st.integers(0, 9), "y": st.sampled_from("ab")}
    ),
    min_size=3,
    max_size=6,
)
SOUND_TEXTS = SOUND_OBJECTS.map(lambda rows: of_objects(rows).encode())
MODELS = [fit("x,c,y / 1,red,a / 2,1,b"), fit("1 1:1 / 0 3:1", None), fit("1 20000:1 / 0", None)]


def check(data):
    """Which of training and the three models' scoring took the data."""
    attempts = [lambda: train(data), *(lambda model=model: score(model, data) for model in MODELS)]
    for number, attempt in enumerate(attempts):
        try:
            if attempt():
                yield number
        except HalfspaceError as error:
            # This code stands for a library's failure; on text it would hide a fault of ours.
            is_binary = data.startswith((b"\x1f\x8b", b"PK", b"PAR1"))
            assert error.code != "unreadable_file" or is_binary, repr(error.__cause__)


def accepted(strategy, attempt):
    """All that `attempt` yields over the examples. Refusing everything must not pass a test."""
    taken = set()

    @seeded
    @given(strategy)
    def run(value):
        taken.update(attempt(value))

    run()
    return taken


def train(data):
    table = read(data)
    orjson.dumps([table.profile.describe(), table.preview()[:10]])
    fitted = None
    for column in table.columns:
        with suppress(HalfspaceError):
            fitted = fit(table, column.name)
            assert fitted.X.shape == (fitted.plan.rows, fitted.encoder.width)
            assert np.bincount(fitted.y).tolist() == list(fitted.plan.class_counts)
            assert np.isfinite(fitted.X).all()
    return fitted


def score(model, data):
    batch = model.batch(data)
    matrix = next(batch.chunks()).X
    assert matrix.shape == (batch.rows, model.encoder.width)
    assert np.isfinite(matrix.sum())
    return batch.rows


def test_any_text_is_read_or_refused():
    assert accepted(TEXTS.map(str.encode) | st.binary(max_size=40) | SOUND_TEXTS, check) == {
        0,
        1,
        2,
        3,
    }


def test_any_json_is_read_or_refused():
    documents = (DOCUMENTS | SOUND_OBJECTS).map(lambda value: json.dumps(value).encode())
    assert accepted(documents, check) == {0, 1, 2, 3}


def test_any_rows_are_encoded_or_refused():
    def encode(rows):
        for number, model in enumerate(MODELS):
            with suppress(HalfspaceError):
                assert model.encoder.encode_rows(rows).X.shape == (len(rows), model.encoder.width)
                yield from [number] * bool(rows)

    assert accepted(st.lists(VALUES, max_size=3) | SOUND_OBJECTS, encode) == {0, 1, 2}


@seeded
@given(
    st.lists(
        st.tuples(st.floats(-1e150, 1e150), st.text('ab ,;"\n', max_size=5)),
        min_size=2,
        max_size=8,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(rows, delimiter, quoting):
    rows = [(number, f"w{text}w") for number, text in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("x", "t"), *rows])
    found = cells(read(text.getvalue().encode()))
    assert list(zip(found["x"], found["t"], strict=True)) == rows
