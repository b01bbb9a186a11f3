import pytest

from halfspace.tables.values.dates import read_date
from halfspace.training.labels import labelled_rows
from tests.halfspace.support import cells, fit, notes, plan_for, read, refused, types


def arff(kind, *rows, label="{a,b}"):
    header = f"@relation r\n@attribute x {kind} % why\n@attribute y {label} % {{c}}\n@data % rows"
    return "\n".join([header, *rows, ""]).encode()


@pytest.mark.parametrize(
    "row",
    [
        "'5% off',a % checked, twice",
        "'5% off'\t'a'",
        '"5% off"   a%it\'s so',
        "'5\\% off' , a,",
        "{0 '5\\045 off'} % sparse",
        "{0 '5% off' 1 a}",
    ],
)
def test_values_are_split_as_weka_splits_them(row):
    assert cells(read(arff("string", row, "{0 z, 1 b}"))) == {"x": ["5% off", "z"], "y": ["a", "b"]}


def four_attributes(*rows):
    header = "".join(f"@attribute {name} string\n" for name in "nsty")
    return "\n".join([f"{header}@data", *rows, ""]).encode()


@pytest.mark.parametrize("mark", [",", ", ", "\t"])
@pytest.mark.parametrize("short", ["3|New York|a", "3 New York a"])
def test_a_short_row_is_not_split_again_at_its_spaces(mark, short):
    rows = [row.replace("|", mark) for row in ("1|u|v|a", "2|Los Angeles|v|b", short)]
    assert cells(read(four_attributes(*rows[:2])))["s"] == ["u", "Los Angeles"]
    with refused("ragged_row", "Line 8"):
        read(four_attributes(*rows))


@pytest.mark.parametrize("row", ["1 u  'v w' a", "1 u\t'v w',a", "1\t\tu\t'v w'\ta"])
def test_white_space_separates_values_where_the_files_rows_use_it(row):
    assert cells(read(four_attributes(row, row)))["t"] == ["v w"] * 2


def test_a_comment_that_cuts_a_value_short_gets_a_note():
    table = read(four_attributes("1,u,v,a", "2,u,v,save 50% now", "3,u,v,9%"))
    assert cells(table)["y"] == ["a", "save 50", "9"]
    assert notes(table.profile).count("starts a comment") == 1
    assert "line 7" in notes(table.profile)
    plain = four_attributes("% all", "1,u,v,a % why", "2,'5%',v,'b'% why", "3,u,v,'6%'")
    assert "comment" not in notes(read(plain).profile)


def test_escapes_are_wekas():
    assert cells(read(arff("string", r"'a\tb\nc\\d\'e',a")))["x"] == ["a\tb\nc\\d'e"]


@pytest.mark.parametrize("row", ["1,a,{2}", "1 a {2} % heavy", "{0 1}, {0.5}"])
def test_a_row_weight_is_refused(row):
    with refused("ragged_row", "Line 5", "weight"):
        read(arff("real", row))


def test_declared_types_rule():
    assert cells(read(arff("numeric", "007,a", "010,b", "?,b")))["x"] == [7, 10, None]
    table = read(arff("string", "'94105',1", "10001,2", label="string"))
    assert (types(table)["x"], cells(table)["x"]) == ("category", ["94105", "10001"])
    assert plan_for(table).classes == ("1", "2")
    with refused("bad_cell", "'many'"):
        plan_for(arff("numeric", "many,a", "few,b"))


@pytest.mark.parametrize(
    ("pattern", "cell", "meant"),
    [
        ("yy-MM-dd", "01-02-03", "2001-02-03"),
        ("dd/MM/yyyy", "1/2/2024", "2024-02-01"),
        ("yyyyMMddHHmm", "202402011830", "2024-02-01 18:30"),
        ("yyyy", "1999", "1999-01-01"),
        ("EEE, MMMM d yy h:mm a", "Thu, February 1 24 6:30 PM", "2024-02-01 18:30"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2024-02-01T05:30:00.500+0530", "2024-02-01 00:00:00.5"),
    ],
)
def test_a_date_is_read_by_its_declared_format(pattern, cell, meant):
    data = arff(f'date "{pattern}"', f"'{cell}',a", "?,b")
    fitted = fit(data, standardize=False, keep=["x"])
    assert fitted.X[0, 0] == fitted.file(data)[0][0] == read_date(meant, None)


def test_a_date_that_does_not_fit_its_format_is_refused():
    with refused("bad_cell", "Row 2", "'soon'", "'dd/MM/yyyy'"):
        read(arff("date dd/MM/yyyy", "1/2/2024,a", "soon,b"))
    assert cells(read(arff("date dd/MM/yyyy", "{1 b}")))["x"] == ["1970-01-01"]
    assert "not understood" in notes(read(arff("date yyyy-ww", "2024-50,a")).profile)


def test_declared_values_stay_apart_however_rare():
    data = arff("{a,A,b}", *["a,a", "b,b"] * 20, "A,A", label="{a,A,b}")
    fitted = fit(data)
    assert (fitted.plan.classes, fitted.plan.class_counts) == (("A", "a", "b"), (1, 20, 20))
    assert fitted.file(data)[-1] == fitted.rows(["A"])[0] == [1, 0, 0]
    assert fitted.y[-1] == 0 and "spellings" not in notes(fitted.plan)


def test_an_undeclared_spelling_joins_the_declared_one():
    table = read(arff("real", "1,a", "2,b", "3,a", "4,A", "5,?"))
    assert plan_for(table).class_counts == (3, 1)
    assert "undeclared value 'A'" in notes(table.profile)


def test_a_question_mark_is_missing_only_without_quotes():
    data = arff("{'?',k}", "'?',a", "?,'?'", "k,a", "k,?", label="{a,'?'}")
    fitted = fit(data)
    assert fitted.X.tolist() == fitted.file(data)[:3] == [[1, 0], [0, 0], [0, 1]]
    assert labelled_rows(fitted.table, "y", fitted.plan.classes).y.tolist() == [1, 0, 1]
    assert fitted.plan.classes == ("?", "a")
