import copy
import math
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from halfspace import train
from halfspace.errors import HalfspaceError, LimitError
from halfspace.features import encoder as encoding
from halfspace.features import moments
from halfspace.features.block import TrainingRows
from halfspace.features.encoder import Encoder
from halfspace.model.json_export import read_encoder
from halfspace.model.storage import dump_model
from tests.halfspace.support import (
    LIMITS,
    as_json,
    dense,
    fit,
    notes,
    plan_for,
    read,
    refused,
    uploaded,
)

MIXED = "id,a,c,b,y / 1,1,red,10,p / 2,3,blue,,q / 3,5,red,30,p / 4,7,,20,q"
NUMBERS = "z,a,y / 0,9,p / 1,8,p / 9,0,q / 8,1,q"
WIDE = "1 5:1 1000000:2 / -1 17:3"


def test_numbers_are_filled_and_standardised_and_categories_one_hot():
    fitted = fit(MIXED)
    assert fitted.encoder.feature_names == ["a", "c=blue", "c=red", "b"]
    a, b = np.array([-3, -1, 1, 3]) / 5**0.5, np.array([-10, 0, 10, 0]) / 50**0.5
    assert_allclose(fitted.X, np.column_stack([a, [0, 1, 0, 0], [1, 0, 1, 0], b]))
    assert fitted.X.flags.c_contiguous


def test_unstandardised_numbers_are_still_filled():
    assert fit(MIXED, standardize=False).X[1].tolist() == [3, 1, 0, 20]


def test_nothing_is_learnt_from_other_rows():
    table = read(MIXED)
    encoder = Encoder.fit(TrainingRows(plan_for(table), table, np.array([0, 2]), np.array([0, 1])))
    a, c, _ = encoder.columns
    assert (a.fill, a.centre, a.scale, c.levels) == (3, 3, 2, ("red",))
    encoded = encoder.encode_table(table, np.array([1]))
    assert encoded.X.tolist() == [[0, 0, 0]]
    assert "'blue'" in notes(encoded)


def test_a_column_constant_but_for_rounding_is_never_scaled_up():
    text = "x,c,y / 1,0.3,a / 2,0.30000000000000004,a / 3,0.3,a / 7,0.3,b / 8,0.3,b / 9,0.3,b"
    assert fit(text).predict({"x": 9, "c": 0.31}) == ["b"]
    assert fit(text, keep=["c"]).encoder.columns[1].scale == 1


def test_a_large_offset_does_not_change_the_features():
    shifted = "x,y\n" + "\n".join(f"{1e9 + x},{x > 4}" for x in (1, 2, 8, 9))
    assert_allclose(fit(shifted).X, fit("x,y / 1,a / 2,a / 8,b / 9,b").X, atol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "r,s,y / .001,52000,a / .002,91000,a / .001,70000,a / .008,50000,b / .009,90000,b"
        " / .008,71000,b",
        "year,y / 2001,a / 2002,a / 2003,b / 2004,b",
        "x,y / 2,a / 2,a / 5,b / 5,b",
        "x,x,y / 1,1,a / 2,2,a / 5,5,b / 6,6,b",
        'city,y / "Paris, TX",a / Paris,b / "Paris, TX",a / Paris,b',
        "a,b,c,d,e,f,g,h,i,j,y / 1,2,3,4,5,6,7,8,9,0,p / 2,1,4,3,6,5,8,7,0,9,q"
        " / 5,5,5,5,5,5,5,5,5,5,p",
    ],
)
def test_small_awkward_tables_are_learnt_whole(text):
    fitted = fit(text)
    rows = fitted.table.preview()[:10]
    assert fitted.predict(*rows) == [row["y"] for row in rows]


def test_an_object_is_matched_by_name_in_any_order():
    fitted = fit(NUMBERS)
    rows = {"a": 9, "z": 0}, {"z": 0, "a": 9}, {" A": 9, "Z": 0, "more": []}, [0, 9]
    assert fitted.predict(*rows) == ["p"] * 4


def test_a_number_gives_one_answer_however_it_is_written():
    fitted = fit("n,y / 1,a / 2,a / 8,b / 9,b")
    assert fitted.rows([2], [2.0], ["2"]) == fitted.file("n / 2") * 3


def test_a_number_finds_its_category_however_it_is_written():
    fitted = fit("n,y / 1,a / 2,a / 8,b / 9,b", categorical=["n"])
    assert fitted.rows([2], [2.0], ["2.0"]) == fitted.file("n / 2") * 3 == [[0, 1, 0, 0]] * 3


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("sparse", [False, True])
def test_every_way_of_sending_a_row_gives_the_same_features(degree, sparse):
    fitted = fit(MIXED, degree=degree)
    fitted.encoder = encoder = fitted.encoder.replace(sparse=sparse)
    objects = fitted.table.preview()[:4]
    arrays = [[row[each.name] for each in encoder.inputs] for row in objects]
    columns = {"a": np.array([[1], [3], [5], [7]]), "b": [10, None, "30", 20]}
    columns["c"] = np.array(["red", "blue", "RED", None], object)
    expected = fitted.X.tolist()
    assert fitted.rows(*objects) == fitted.rows(*arrays) == fitted.file(MIXED) == expected
    assert [fitted.rows(row)[0] for row in objects] == expected
    assert dense(encoder.encode_columns(columns).X).tolist() == expected
    assert dense(encoder.encode_rows([]).X).shape == (0, encoder.width)


def test_a_tensor_keeps_the_place_of_ignored_columns():
    fitted = fit("id,a,b,y / 1,1,10,p / 2,3,,q / 3,5,30,p")
    tensor = np.array([[1, 1, 10], [np.inf, 3, np.nan], [3, 5, 30]], np.float32)
    assert fitted.encoder.encode_numbers(tensor).X.tolist() == fitted.X.tolist()
    with refused("wrong_width", "3 values"):
        fitted.encoder.encode_numbers(tensor[:, :2])


def test_blocks_of_rows_join_up(monkeypatch):
    rng = random.Random(0)
    table = read("a,b,y\n" + "\n".join(f"{rng.random()},{n % 9},{n % 2}" for n in range(700)))
    whole = fit(table).X
    monkeypatch.setattr(encoding, "_CHUNK_CELLS", 1)
    assert fit(table).X.tolist() == whole.tolist()


def test_an_unseen_category_is_none_of_the_known_ones_with_a_note():
    fitted = fit("c,x,y / red,1,a / red,2,a / blue,8,b / teal,9,b")
    encoded = fitted.encoder.encode_rows([{"c": "pink", "x": 9}])
    assert encoded.X[0, :3].tolist() == [0, 0, 0]
    assert "'pink'" in notes(encoded)
    assert fitted.predict({"c": "pink", "x": 9}) == ["b"]
    assert not fitted.encoder.encode_rows([{"c": None, "x": 9}]).notes


@pytest.mark.parametrize("missing", [None, math.nan, "", "NA"])
def test_a_missing_number_is_filled(missing):
    fitted = fit(NUMBERS, standardize=False)
    assert fitted.rows([missing, 1]) * 2 == fitted.rows([missing, 1], [4.5, 1]) == [[4.5, 1]] * 2


@pytest.mark.parametrize("before", [0, 2])
@pytest.mark.parametrize("cell", [math.inf, 1e300, 10**400, "1_0", "abc", [1], {}], ids=type)
def test_a_bad_cell_is_refused_by_row_and_column(cell, before):
    for row in [1, cell], {"z": 1, "a": cell}:
        with refused("bad_cell", f"Row {before + 1}", "'a'"):
            fit(NUMBERS).rows(*[[1, 2]] * before, row)


@pytest.mark.parametrize(
    ("row", "code", "phrase"),
    [
        ([1], "wrong_width", "1 value"),
        ([1, 2, 3], "wrong_width", "'z', 'a'"),
        ({"z": 1}, "missing_column", "'a'"),
        (5, "bad_row", "[["),
        ("ab", "bad_row", "'ab'"),
    ],
)
def test_a_row_of_the_wrong_shape_is_refused(row, code, phrase):
    with refused(code, "Row 2", phrase):
        fit(NUMBERS).rows([1, 2], row)


def test_dates_are_read_as_in_training():
    fitted = fit("d,y / 13/01/1970,a / 01/02/1970,b", standardize=False)
    assert fitted.rows(["03/01/1970"], ["1970-01-03"], [None]) == [[2], [2], [21.5]]
    with refused("bad_cell", "not a date"):
        fitted.rows([19700103])
    with refused("ambiguous_dates"):
        fit("d,y / 1970-01-13,a / 1970-02-01,b").rows(["03/01/1970"])


def test_the_models_types_rule_on_a_second_table():
    fitted = fit("c,n,y / 1,1,p / two,2,q / three,3,p", standardize=False)
    other = read("n,c,y / 07,1,p / 08,1,q")
    assert fitted.encoder.encode_table(other).X.tolist() == [[1, 0, 0, 7], [1, 0, 0, 8]]


def test_products_skip_what_is_always_zero_or_a_repeat():
    names = fit(MIXED, degree=2).encoder.feature_names
    assert names[4:] == ["a^2", "a*c=blue", "a*c=red", "a*b", "c=blue*b", "c=red*b", "b^2"]


@pytest.mark.parametrize("sparse", [False, True])
def test_each_product_is_the_product_of_its_terms(sparse):
    fitted = fit("c,a,d,b,y / r,2,u,0,p / s,3,v,5,q / t,0,u,7,p / r,4,,1,q", degree=4)
    encoder = fitted.encoder.replace(sparse=sparse)
    matrix = dense(encoder.encode_table(fitted.table).X)
    padded = np.column_stack([matrix[:, :7], np.ones(4)])
    assert_allclose(matrix[:, 7:], padded[:, encoder.derived[0].factors()].prod(axis=2))
    assert len(set(encoder.feature_names)) == encoder.width == fitted.plan.size(4).features


def test_first_degree_features_expand_to_the_whole_matrix():
    fitted = fit(MIXED, degree=3)
    base = csr_array(fitted.X[:, : fitted.encoder.plain.width])
    assert_allclose(fitted.encoder.expand(base).toarray(), fitted.X)


def test_an_ignored_column_is_still_described_as_an_input():
    with uploaded(MIXED) as path:
        described = dump_model(train(path, label="y"))[0]
    assert described["inputs"][0] == {"name": "id", "type": "number"}
    assert as_json(described["ignored"]) == [{"name": "id", "reason": "identifier"}]


def test_a_product_that_overflows_is_refused():
    with refused("bad_cell", "Row 1", "degree 3"):
        fit(NUMBERS, degree=3).rows([1e140, 1])


def test_weights_in_data_units_give_the_same_scores_by_hand():
    fitted, raw = fit(MIXED), fit(MIXED, standardize=False).X
    weights, bias = np.array([[1.0, -2, 3, 4], [0, 1, 0, -1]]), np.array([0.5, 1])
    by_hand, offset = fitted.encoder.to_data_units(weights, bias)
    assert_allclose(raw @ by_hand.T + offset, fitted.X @ weights.T + bias)
    assert_allclose(np.column_stack(fitted.encoder.from_data_units(by_hand, offset))[:, 4], bias)
    assert fitted.encoder.scaling() is None
    assert fit(MIXED, degree=2).encoder.scaling()["a"] == {"centre": 4, "scale": 5**0.5}


def test_a_product_is_attributed_in_proportion_to_its_powers():
    encoder = fit(MIXED, degree=3).encoder
    names, shares = encoder.used, encoder.attribution
    assert names == ["a", "c", "b"]
    assert_allclose(shares.sum(axis=1), 1)
    assert_allclose(shares.toarray()[encoder.feature_names.index("a^2*c=red")], [2 / 3, 1 / 3, 0])


def test_libsvm_indexes_are_zero_if_absent_and_noted_if_unseen():
    fitted = fit("1 0:1 2:1 / -1 1:1", label=None)
    assert fitted.file("0 1:1") == fitted.file("0 1:1 7:1") == fitted.file("1:1") == [[0, 1, 0]]
    assert fitted.rows({"1": 1}, {"1": 1, "7": 1}, [0, 1, 0]) == [[0, 1, 0]] * 3
    assert fitted.predict({"1": 1}) == [-1]
    assert "index 7" in notes(next(fitted.batch("0 1:1 7:1").chunks()))
    assert "index 7" in notes(fitted.encoder.encode_rows([{"7": 1}]))


def test_libsvm_columns_take_the_same_features_as_others():
    text = "1 1:2 3:5 / -1 2:3 3:6"
    assert fit(text, None, drop=["2"], degree=2).X.tolist() == [[2, 5, 4, 10, 25], [0, 6, 0, 0, 36]]
    assert fit(text, None, categorical=["1"]).X.tolist() == [[0, 1, 0, 5], [1, 0, 3, 6]]


def test_wide_libsvm_is_one_sparse_input():
    fitted = fit(WIDE, label=None)
    encoder = fitted.encoder
    assert fitted.table.profile.describe()["columns"][1:] == [
        {"name": "features", "type": "sparse", "missing": 0, "width": 1_000_000}
    ]
    assert (encoder.width, encoder.feature_names[16]) == (1_000_000, "17")
    assert encoder.attribution.shape == (1_000_000, 1)
    for matrix in (
        encoder.encode_rows([{"17": 3, "1000001": 1}]).X,
        encoder.encode_table(fitted.table, np.array([1])).X,
        next(fitted.batch("0 17:3").chunks()).X,
        next(fitted.batch('[{"17": 3}]').chunks()).X,
    ):
        assert (matrix.indices.tolist(), matrix.data.tolist()) == ([16], [3])
    with refused("bad_degree"):
        plan_for(fitted.table, label=None, degree=2)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(inner, (*path, key))


@pytest.mark.parametrize(("text", "label"), [(MIXED, "y"), (WIDE, None), ("1 1:1 / 0 2:1", None)])
def test_a_tampered_encoder_is_refused_or_still_works(text, label):
    original = as_json(fit(text, label).encoder)
    outcomes = set()
    for *path, last in list(places(original))[1:]:
        for value in None, True, 0, -1, 10**400, math.nan, "", "x", [], [[]], {}:
            data = holder = copy.deepcopy(original)
            for key in path:
                holder = holder[key]
            holder[last] = value
            try:
                encoder = read_encoder(data, LIMITS)
            except HalfspaceError:
                outcomes.add("refused")
                continue
            outcomes.add("accepted")
            row = {} if encoder.indexes else [None] * len(encoder.inputs)
            assert np.isfinite(encoder.encode_rows([row]).X.sum())
    assert outcomes == {"accepted", "refused"}


def test_an_imported_degree_cannot_ask_for_billions_of_features():
    names = [f"x{n}" for n in range(40)]
    data = as_json(fit(f"{','.join(names)},y / {'1,' * 40}a / {'2,' * 40}b").encoder)
    with pytest.raises(LimitError, match="HALFSPACE_MAX_UNPACKED_BYTES"):
        read_encoder(data | {"degree": 10}, LIMITS)


@pytest.mark.parametrize("rows", [None, np.arange(0, 1000, 3)])
def test_a_long_column_has_the_moments_of_its_pieces(monkeypatch, rows):
    monkeypatch.setattr(moments, "_BLOCK_CELLS", 64)
    rng = np.random.default_rng(0)
    values = np.where(np.arange(1000) < 300, np.nan, rng.normal(1e6, 1, 1000).round(3))
    table = read("x,y\n" + "".join(f"{value},a\n" for value in values))
    values = values if rows is None else values[rows]
    weights, known = rng.random(len(values)), ~np.isnan(values)
    found = moments.Moments.of(table, rows, weights, ["x"])
    mean = np.average(values[known], weights=weights[known])
    squares = weights[known] @ (values[known] - mean) ** 2
    expected = weights[known].sum(), mean, squares, np.nanmin(values), np.nanmax(values)
    assert_allclose(np.ravel(found[1:]), expected, rtol=1e-8)
