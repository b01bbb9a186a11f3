"""Several datasets train as one file of all their rows would."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import halfspace
from halfspace.model.evaluation import evaluate
from halfspace.tables.union import union
from tests.halfspace.support import LIMITS, cells, noted, plan_for, read, refused, stored, types
from tests.tables import customers, messages


def joined(*contents, exact=True):
    datasets = {f"ds{n}": stored(each) for n, each in enumerate(contents, 1)}
    return union(datasets, LIMITS, exact).load()


def test_the_model_and_its_report_are_those_of_one_file():
    months = [
        pl.DataFrame(customers(120, seed)).with_columns(
            customer_id=pl.Series([f"C{n}" for n in range(120)]),
            month=pl.lit(f"2025-0{seed + 1}-01"),
            note=pl.DataFrame(messages(120, seed))["message"],
        )
        for seed in range(3)
    ]
    reordered = months[1].select(months[1].columns[::-1]).rename({"plan": "Plan"})
    spec = {"label": "y", "solver": "logistic"}
    ours = halfspace.train([months[0], reordered, months[2]], spec)
    theirs = halfspace.train(pl.concat(months), spec)
    assert ours.encoder == theirs.encoder and ours.report.validation.group == "customer_id"
    assert ours.report.validation == theirs.report.validation
    assert_allclose(ours.discriminant.weights, theirs.discriminant.weights)


@pytest.mark.parametrize(
    ("one", "other", "whole"),
    [
        ("1.5 / 2", '"2,5" / 4', "1.5 / 2 / 2.5 / 4"),
        ("$1.50 / $2", '"$1,200.00" / $4', "$1.5 / $2 / $1200 / $4"),
        ("a / b", " / ", "a / b /  / "),
        (" / ", "2025-01-31 / 2025-02-01", " /  / 2025-01-31 / 2025-02-01"),
        ("02134 / 94105", "94105 / 10001", "02134 / 94105 / 94105 / 10001"),
        ("31/01/2025 / 01/02/2025", "02/03/2025 / 03/03/2025", None),
        (
            "1/31/2025 / 2/1/2025",
            "2.3.2025 / 13.3.2025",
            "2025-01-31 / 2025-02-01 / 2025-03-02 / 2025-03-13",
        ),
    ],
)
def test_each_file_is_read_in_its_own_way(one, other, whole):
    def file(column):
        return "x,n,y / " + " / ".join(
            f"{c},{n % 2 + 5},{n % 2}" for n, c in enumerate(column.split(" / "))
        )

    table, expected = joined(file(one), file(other)), read(file(whole or f"{one} / {other}"))
    assert types(table) == types(expected) == types(joined(file(one), file(other), exact=False))
    (ours,), (theirs,) = table.find(["x"]), expected.find(["x"])
    if types(table)["x"] == "category":
        assert cells(table) == cells(expected)
    else:
        assert_allclose(ours.numbers(ours.notation), theirs.numbers(theirs.notation))
    assert ours.notation.unit == theirs.notation.unit and "x" in plan_for(table).names(
        types(table)["x"]
    )


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("cell", "phrase"),
    [("€", "numbers in '€' in ds2"), ("level ", "text in ds2"), ("2025-01-0", "dates")],
)
def test_a_clash_is_refused_only_where_the_column_is_needed(cell, phrase, exact):
    table = joined("x,z,y / 1,1,a / 2,3,b", f"x,z,y / {cell}1,1,a / {cell}2,2,b", exact=exact)
    with refused("datasets_differ", "'x'", "numbers with no unit in ds1", phrase):
        plan_for(table)
    assert plan_for(table, drop=("x",)).rows == plan_for(table, categorical=("x",)).rows == 4


def test_a_column_that_some_lack_is_blank_there_but_the_label_is_needed():
    old, new = "a,y / 1,0 / 2,1 / 1,0", "y,b,a / 0,x,3 / 1,z,4 / 1,z,5"
    assert cells(joined(old, new))["b"] == [None, None, None, "x", "z", "z"]
    model = halfspace.train([read(old), read(new)], label="y")
    assert noted(model, "'b' is not in 'table 1'")
    with refused("missing_column", "'b'", "ds1"):
        plan_for(joined(old, new), "b")


def test_a_column_that_each_file_has_one_value_of_is_no_constant():
    files = (f"month,same,x,y / 2025-0{n}-01,k,1,0 / 2025-0{n}-01,k,2,1" for n in (1, 2))
    plan = plan_for(joined(*files, exact=False))
    assert [each.name for each in plan.ignored] == ["same"]


def test_libsvm_files_of_different_widths():
    one, other = "1 1:2 2:1 / 0 2:3", "0 5:1 / 1 1:1 3:4"
    table, whole = joined(one, other), read(f"{one} / {other}")
    assert np.array_equal(table.block.toarray(), whole.block.toarray())
    assert plan_for(table, None).size(1) == plan_for(whole, None).size(1)
    with refused("datasets_differ", "LIBSVM"):
        joined(one, "a,label / 1,0 / 2,1")


@pytest.mark.parametrize("exact", [False, True])
def test_a_guessed_decimal_mark_that_another_file_contradicts_is_refused(exact):
    clear, unclear = 'kg,y / "0,512",a / "7,141",b', 'kg,y / "8,174",a / "1,250",b'
    with refused("ambiguous_numbers", "'kg'", "Send ds2 again"):
        plan_for(joined(clear, unclear, exact=exact))
    assert cells(joined('kg,y / "1,000.5",a / 2,b', unclear))["kg"] == [1000.5, 2, 8174, 1250]
    named = {"ds1": stored(clear), "ds2": stored(unclear, decimal=",")}
    assert cells(union(named, LIMITS, exact).load())["kg"] == [0.512, 7.141, 8.174, 1.25]


def test_scoring_a_list_says_which_lack_a_column():
    rows = {"x": [1.0, 2, 3, 4], "z": [1.0, 0, 0, 1], "w": [1, 2, 1, 2], "y": [*"aabb"]}
    whole = pl.DataFrame(rows)
    model = halfspace.train(whole, label="y", solver="logistic", weight="w", validation=None)

    def scored(lacking):
        files = {"old": whole, "new": whole.drop(lacking)}
        datasets = {name: stored(each.write_csv().encode()) for name, each in files.items()}
        return evaluate(model, union(datasets, LIMITS, False))

    assert scored("z").notes == ["The column 'z' is not in 'new', so it is blank in those rows."]
    with refused("bad_weight", "'w' is not in 'new'"):
        scored("w")
