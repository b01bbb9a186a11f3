import random

import msgspec
import pytest

from halfspace.limits import Limits
from halfspace.records import to_json
from halfspace.tables.profile import Profile
from halfspace.training.labels import labelled_rows
from halfspace.training.plan import check_compatible
from tests.halfspace.support import fit, notes, plan_for, read, refused

TABLE = "age,plan,y / 30,basic,no / 41,pro,yes / 25,basic,no / 58,pro,yes"


def labelled(*labels):
    return "x,y\n" + "\n".join(f"{n * n % 7}.5,{label}" for n, label in enumerate(labels))


def beside_label(name, values):
    return f"{name},x,y\n" + "\n".join(f"{v},{n % 7}.5,{n % 2}" for n, v in enumerate(values))


def test_a_profile_survives_json():
    for content in ("x,y / 1,a / 2,b / oops,a", "1 1:1 / 0 2:1"):
        profile = read(content).profile
        assert msgspec.json.decode(to_json(profile), type=Profile) == profile


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["-1", "-1", "+1", "+1"], (-1, 1)),
        (["2", "2", "4.0", "4"], (2, 4)),
        (["10", "10", "9", "9"], (9, 10)),
        (["0.5", "0.5", "1.5", "1.5"], (0.5, 1.5)),
        (["true", "true", "false", "false"], ("false", "true")),
        (["10%", "10%", "20%", "20%"], ("10%", "20%")),
    ],
)
def test_labels_come_back_as_they_were_written(labels, classes):
    plan = plan_for(labelled(*labels))
    assert [(value, type(value)) for value in plan.classes] == [(c, type(c)) for c in classes]
    assert plan.class_counts == (2, 2)


def test_the_order_of_rows_does_not_change_classes_or_signs():
    forward = fit("x,y / 1,no / 2,no / 8,yes / 9,yes")
    backward = fit("x,y / 9,yes / 8,yes / 2,no / 1,no")
    assert forward.plan.classes == backward.plan.classes == ("no", "yes")
    assert forward.plan.positive == backward.plan.positive == 1
    assert forward.y.tolist() == backward.y.tolist()[::-1]


def test_rows_with_no_label_or_of_other_classes_are_left_out_and_counted():
    table = read(labelled("a", "", "b", "c", "?", "a", "A"))
    plan = plan_for(table, classes=["b", "a"], positive="a")
    rows = labelled_rows(table, "y", plan.classes)
    assert (plan.rows, plan.class_counts, plan.positive) == (4, (3, 1), 0)
    assert (rows.rows.tolist(), rows.y.tolist()) == ([0, 2, 5, 6], [0, 1, 0, 0])
    assert rows.notes == plan.notes
    for phrase in "2 rows with no label", "1 row of other classes", "'A' as 'a'":
        assert phrase in notes(plan)


def test_a_common_spelling_that_is_not_chosen_stays_out():
    table = read(labelled(*["AA", "aa", "b"] * 3))
    assert labelled_rows(table, "y", ["AA", "b"], exact=True).rows.tolist() == [0, 2, 3, 5, 6, 8]


def test_class_weight_keys_arrive_as_text():
    plan = plan_for(labelled(-1, 1, -1, 1))
    assert [plan.class_index(key) for key in ("-1", "+1", "1.0", 1)] == [0, 1, 1, 1]
    with refused("unknown_class", "'2'"):
        plan.class_index("2")


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        ({"label": None}, "label_required", "Likely columns: 'y'"),
        ({"label": "plans"}, "unknown_column", "Did you mean 'plan'"),
        ({"drop": ["agee"]}, "unknown_column", "features.drop"),
        ({"drop": ["age", "plan"]}, "no_usable_columns", "features.drop"),
        ({"drop": ["age"], "keep": ["age"]}, "conflicting_features", "'age'"),
        ({"classes": ["yes"]}, "one_class", "'yes'"),
        ({"classes": ["yes", "noo"]}, "unknown_class", "Did you mean 'no'"),
        ({"positive": "maybe"}, "unknown_class", "'maybe'"),
        ({"label": "age", "positive": 30}, "positive_needs_two_classes", "4"),
    ],
)
def test_what_is_wrong_at_submission_is_refused_then(arguments, code, phrase):
    with refused(code, phrase):
        plan_for(TABLE, **arguments)


def test_one_class_is_refused_by_name():
    with refused("one_class", "'y'", "'a'"):
        plan_for(labelled("a", "a", "a"))


@pytest.mark.parametrize(
    "values",
    [
        [1.2, 3.4, 5.6, 7.8],
        [120, 340, 560, 780, 910, 1040],
        [n / 10 for n in range(30)] * 9,
        [*range(18, 60)] * 9 + [93],
    ],
)
def test_a_measurement_is_refused_as_the_label(values):
    with refused("label_is_measurement", "'y'"):
        plan_for(labelled(*values))


def test_many_numbered_classes_are_no_measurement():
    assert len(plan_for(labelled(*[*range(40)] * 2)).classes) == 40
    assert len(plan_for(labelled(*[*range(18, 60)] * 9, 93), categorical=["y"]).classes) == 43


def test_classes_are_limited():
    with refused("too_many_classes", "HALFSPACE_MAX_CLASSES"):
        plan_for(labelled(*"abcabc"), limits=Limits(classes=2))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("c", ["same"] * 6, "constant"),
        ("c", [0.3, 0.1 + 0.2] * 3, "constant"),
        ("c", [""] * 6, "empty"),
        ("customerID", [71, 13, 55, 20], "identifier"),
        ("n", range(100, 150), "identifier"),
        ("ref", [f"K{n * 7919 % 1000}" for n in range(30)], "identifier"),
        ("said", [f"it broke after {n} days of use" for n in range(8)], None),
        ("n", range(100, 149), None),
        ("year", [2001, 2002, 2003, 2004], None),
        ("paid", [71, 13, 55, 20], None),
        ("key", [0, 5, 7, 11] * 3, None),
        ("has_id", [0, 1] * 3, None),
        ("user_id", [n * 7 % 25 for n in range(100)], "identifier"),
        ("ticked", ["x", "", "", "x"], None),
        ("c", [1e9, 1e9 + 0.001] * 3, None),
    ],
)
def test_useless_columns_are_ignored_unless_kept(name, values, reason):
    table = read(beside_label(name, values))
    assert [each.reason for each in plan_for(table).ignored] == ([reason] if reason else [])
    assert [each.name for each in plan_for(table).inputs] == [name, "x"]
    assert not fit(table, keep=[name]).plan.ignored


def test_a_category_with_thousands_of_levels_is_used_and_sparse():
    rng = random.Random(0)
    fitted = fit(beside_label("shop", [f"s{rng.randrange(1500)}" for _ in range(3000)]))
    size, matrix = fitted.plan.size(1), fitted.encoder.encode_table(fitted.table).X
    assert size.features == fitted.encoder.width > 1000
    assert matrix.format == "csr"
    assert matrix.nnz <= size.nonzeros == 6000


def test_a_validation_dataset_needs_the_used_columns_and_the_classes():
    plan = plan_for(TABLE)
    check_compatible(plan, read("Y,Plan,AGE / no,gold,1 / no,pro,2").profile)
    with refused("missing_column", "validation", "'plan'"):
        check_compatible(plan, read("age,y / 1,no / 2,yes").profile)
    with refused("unknown_class", "'2'", "'yes'"):
        check_compatible(plan, read("age,plan,y / 1,pro,2 / 2,pro,3").profile)
    with refused("wrong_type", "'age'"):
        check_compatible(plan, read("age,plan,y / old,pro,no / young,pro,no").profile)


def test_labels_that_end_in_a_full_stop_are_matched_with_a_note():
    other = read("age,plan,y / 1,pro,yes. / 2,pro,no.")
    check_compatible(plan_for(TABLE), other.profile)
    rows = labelled_rows(other, "y", ["no", "yes"])
    assert rows.y.tolist() == [1, 0]
    assert "full stop" in notes(rows)


def test_the_size_is_only_a_bound_where_rows_with_categories_are_left_out():
    content = "c,y / red,p / blue,q / red,p / teal,r"
    assert plan_for(content).size(1).exact
    assert not plan_for(content, classes=["p", "q"]).size(1).exact
