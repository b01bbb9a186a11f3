import csv
import gzip
import io
import random

import pytest

from halfspace.tables.formats import csv_blocks as blocks
from tests.halfspace.support import cells, notes, plan_for, read, refused, types

CLEAN = {"x": [1.5, 2, -3.25, 4], "n": [10, 20, 30, 45], "y": ["a", "b", "a", "b"]}
TEXT = "x,n,y\n1.5,10,a\n2,20,b\n-3.25,30,a\n4,45,b\n"
BODY = TEXT.split("\n", 1)[1]

SAVED_OTHERWISE = {
    "windows line ends": TEXT.replace("\n", "\r\n"),
    "old mac line ends": TEXT.replace("\n", "\r"),
    "doubled carriage returns": TEXT.replace("\n", "\r\r\n"),
    "no final line break": TEXT.strip(),
    "blank lines": "\n\n" + TEXT.replace("\n", "\n\n"),
    "rows of separators": TEXT.replace("b\n", "b\n,,\n"),
    "rows of spaces": TEXT.replace("b\n", "b\n  \n"),
    "rows of spaced separators": TEXT.replace("b\n", "b\n , , \n"),
    "semicolons": TEXT.replace(",", ";"),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "quoted decimal commas": TEXT.replace("1.5", '"1,5"').replace("-3.25", '"-3,25"'),
    "tabs": TEXT.replace(",", "\t"),
    "tabs doubled for alignment": TEXT.replace(",", "\t").replace("2\t", "2\t\t"),
    "bars": TEXT.replace(",", "|"),
    "runs of spaces": TEXT.replace(",", "   ").replace("\n", " \n "),
    "spaces and decimal commas": TEXT.replace(",", " ").replace(".", ","),
    "spaces around cells": TEXT.replace(",", " , "),
    "spaces around quotes": TEXT.replace(",a", ', "a" '),
    "trailing separator": TEXT.replace("\n", ",\n"),
    "trailing separator in rows only": "x,n,y\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header only": "x,n,y,\n" + BODY,
    "empty first column": "".join(f",{line}\n" for line in TEXT.split()),
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "title": "Survey of 2024\n\n" + TEXT,
    "padded title": "Survey,,\n,,\n" + TEXT,
    "metadata": "Exported,2024-01-05,\nRows,4,\n" + TEXT,
    "long comment": "# made, by, hand, today\n" * 150 + TEXT,
    "comment among rows": TEXT.replace("-3", "# checked\n-3"),
    "commented header": "# " + TEXT,
    "units": "x,n,y\ncm,kg,\n" + BODY,
    "ruled header": "x,n,y\n---,---,---\n" + BODY,
    "repeated header": TEXT.replace("-3", "x,n,y\n-3"),
    "padded header again": TEXT.replace("-3", " X ,n , y ,\n-3"),
    "header again after a byte-order mark": TEXT.replace("-3", '\ufeff"x","n","y"\n-3'),
    "header again under a title": TEXT.replace("-3", "\nSecond region\nx,n,y\n-3"),
    "header again under a padded title": TEXT.replace("-3", ",,\nSecond region,,\nx, n,y\n-3"),
    "header and units again": "x,n,y\ncm,kg,\n" + BODY.replace("-3", "x,n,y\ncm,kg,\n-3"),
    "footer": TEXT + "\nSource: a survey\n",
    "padded footer": TEXT + "Source: a survey,,\n",
    "total": TEXT + "Total,105,\n",
}


@pytest.mark.parametrize("block_bytes", [blocks.BLOCK_BYTES, 9])
@pytest.mark.parametrize("name", SAVED_OTHERWISE)
def test_a_table_saved_another_way_reads_the_same(name, block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    table = read(SAVED_OTHERWISE[name].encode())
    assert cells(table) == CLEAN
    assert types(table) == {"x": "number", "n": "number", "y": "category"}


@pytest.mark.parametrize(
    "name", ["title", "metadata", "units", "repeated header", "footer", "total", "blank lines"]
)
def test_no_line_is_skipped_without_a_note(name):
    assert "Skipped" in notes(read(SAVED_OTHERWISE[name].encode()).profile)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_wins_over_a_declared_encoding(encoding):
    table = read('"y",x\né,1\nb,2\n'.encode(encoding), encoding="cp1252")
    assert cells(table) == {"y": ["é", "b"], "x": [1, 2]}


def test_bytes_that_do_not_decode_name_the_option():
    data = ("x,y\n" + "1,a\n" * 500 + "2,é\n").encode("cp1252")
    with refused("bad_encoding", "?encoding="):
        read(data)
    assert cells(read(data, encoding="cp1252"))["y"][-1] == "é"
    with refused("bad_encoding", "?encoding="):
        read(TEXT.encode("utf-16-le"))


def test_gzip_is_known_by_content():
    table = read(gzip.compress(TEXT.encode()))
    assert cells(table) == CLEAN
    assert table.profile.read_as["compression"] == "gzip"


def test_read_as_says_what_was_worked_out():
    assert read("x;y / 1,5;a / 2,5;b").profile.read_as == {
        "format": "csv",
        "header": True,
        "delimiter": ";",
        "decimal": ",",
    }


def test_line_breaks_stripped_by_curl_are_named():
    with refused("no_rows", "--data-binary", "-F"):
        read(b"x,y1,a2,b")


@pytest.mark.parametrize(
    "text",
    [
        "red,big,yes / red,small,no / blue,big,yes / blue,small,no",
        "1,2,a / 3,4,b / 5,6,a / 7,8,b",
        "1,2,3 / 4,5,6 / 7,8,9 / 1,1,1",
        "0,1,0 / 1,1,1 / 0,0,0 / 1,0,1",
        "#N/A,2,a / 3,4,b / 5,6,a / 7,8,b",
        ",,a / 3,4,b / 5,6,a / 7,8,b",
        "2001,2002,a / 2003,2004,b / 1999,2005,a / 2007,2008,b",
        "2024-01-01,5,a / 2024-01-02,4,b / 2024-01-03,6,b / 2024-01-04,8,b",
    ],
)
def test_a_first_row_of_data_is_no_header(text):
    table = read(text)
    assert (table.rows, list(types(table))) == (4, ["c1", "c2", "c3"])


@pytest.mark.parametrize(
    "text",
    [
        "colour,size,y / red,big,y / red,small,n / blue,big,y",
        "2019,2020,y / 5,7,a / 6,1,b / 2,2,a",
        "0,1,2 / 5.5,7.1,0 / 6.2,1.5,1 / 2.4,2.9,0",
        "0,1,target / 5,7,0 / 6,1,1 / 2,2,0",
        "#,x,y / 1,5,a / 2,6,b / 3,7,a",
        "# of rooms,x,y / 1,5,a / 2,6,b / 3,7,a",
        "2024-01,2024-02,y / 5,7,a / 6,1,b / 2,2,a",
    ],
)
def test_a_header_is_known_even_if_its_names_look_like_data(text):
    table = read(text)
    assert (table.rows, list(types(table))) == (3, text.split(" / ")[0].split(","))


def test_options_override_what_is_worked_out():
    assert list(types(read("1,2 / 3,4 / 5,6", header=True))) == ["1", "2"]
    assert read("x,y / a,b / c,d", header=False).rows == 3
    assert cells(read("x:y / 1:a / 2:b", delimiter=":")) == {"x": [1, 2], "y": ["a", "b"]}


@pytest.mark.parametrize(
    "option", ["format", "delimiter", "decimal", "encoding", "dates"], ids=str.upper
)
@pytest.mark.parametrize("value", ["nonsense", "zlib", "\0\0"])
def test_a_bad_option_is_refused_by_name(option, value):
    with refused("bad_option", f"?{option}="):
        read(TEXT, **{option: value})


def test_blank_and_repeated_names_are_made_distinct():
    table = read("x,x,,x_2,y / 1,2,3,4,a / 5,6,7,8,b")
    assert list(types(table)) == ["x", "x_3", "c3", "x_2", "y"]
    assert "'x' to 'x_3'" in notes(table.profile)


@pytest.mark.parametrize("header", [",x,y", "x,y"])
def test_row_numbers_from_pandas_or_r_are_ignored(header):
    plan = plan_for(f"{header} / 1,5,a / 2,7,b / 3,6,a")
    assert [(each.name, each.reason) for each in plan.ignored] == [("c1", "identifier")]


@pytest.mark.parametrize("block_bytes", [blocks.BLOCK_BYTES, 5])
def test_quotes_protect_delimiters_and_line_breaks(block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    table = read('t,y / "Paris, TX",a / "two\r\nlines",b / "say ""hi""",a / 5" disk,b / z,')
    assert cells(table)["t"] == ["Paris, TX", "two\nlines", 'say "hi"', '5" disk', "z"]


def test_a_space_after_an_escaped_quote_is_part_of_the_cell():
    assert cells(read('t,y / "w"" ,w",a / "b" , "c"'))["t"] == ['w" ,w', "b"]


@pytest.mark.parametrize("row", ["5,6", "5,6,a,7", "5", "stray"])
def test_a_ragged_row_is_refused_by_line(row):
    with refused("ragged_row", "Line 203", repr(row)):
        read("x,n,y\n" + "1.5,2,a\n" * 201 + f"{row}\n3,4,b")


def test_an_unclosed_quote_does_not_swallow_rows():
    with refused("bad_quotes", "Line 152"):
        read("x,y\n" + "1,a\n" * 150 + '2,"b\n3,a\n4,b')


def test_text_that_shows_in_a_later_block_is_kept_as_it_came(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 512)
    table = read("code,y\n" + "1.10,a\n" * 150 + "V45,b\nE80,b\n" * 150)
    assert set(cells(table)["code"]) == {"1.10", "V45", "E80"}


def test_a_decimal_comma_that_shows_late_applies_to_the_whole_file():
    table = read("n;x;y\n" + "1.234;1;a\n" * 150 + "5;2,5;b")
    assert (cells(table)["n"][0], cells(table)["x"][-1]) == (1234, 2.5)


def test_a_row_that_starts_like_compressed_data_is_text():
    assert cells(read("t,y / x^2,a / x^3,b"))["t"] == ["x^2", "x^3"]


def test_thousands_of_digits_in_the_first_row_are_read():
    assert read(f"1,{'9' * 5000} / 2,3 / 4,5").rows == 3


def test_numbers_lined_up_before_a_tab_are_columns():
    table = read('18.0   8   307.0\t"ford torino" / 15.0   6   ?\t"buick 320"')
    assert table.preview()[1:2] == [{"c1": 15, "c2": 6, "c3": None, "c4": "buick 320"}]


def test_ip_addresses_say_nothing_of_the_decimal_mark():
    assert cells(read("ip;x;y / 192.168.100.200;1.250;a / 10.0.0.1;2.500;b"))["x"] == [1.25, 2.5]


def test_a_company_called_total_is_no_total_row():
    assert read("firm,x,y / Shell,1,a / BP,5,b / Eni,2,a / Total,4,b").rows == 4


@pytest.mark.parametrize("last", ['"so, ""it"" goes"', ' "so, ""it"" goes"'])
def test_quotes_within_prose_are_told_from_an_indented_cell(last):
    table = read(f'n,said / 1,"well, ""no"" then" / 2,{last}')
    assert cells(table)["said"] == ['well, "no" then', 'so, "it" goes']


@pytest.mark.parametrize("block_bytes", [blocks.BLOCK_BYTES, 700])
def test_a_header_that_comes_again_among_words_is_skipped(block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    for count in (5, 100):
        half = "colour, size ,y\n" + "red,big,p\nblue,small,q\n" * count
        assert cells(read((2 * half).encode()))["y"] == ["p", "q"] * 2 * count


def test_a_bad_cell_is_refused_by_its_line_whatever_was_skipped():
    half = "Region,,\nx,n,y\n" + "1.5,2,a\n3,4,b\n" * 5
    for text, line in ((half, 13), (half + ",,\n" + half, 26)):
        with refused("bad_cell", "'14.6 9'", f"line {line}."):
            plan_for(text + "14.6 9,1,\n3,4,b")


def tabbed(texts, place):
    rows = [[str(number), "ab"[number % 2]] for number in range(len(texts))]
    rows = zip([["x", "y"], *rows], ["t", *texts], strict=True)
    return [[*row[:place], text, *row[place:]] for row, text in rows]


@pytest.mark.parametrize("block_bytes", [blocks.BLOCK_BYTES, 300])
@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    "odd",
    [
        ['"Great" she said'],
        ['"never closed', "fine", "fine"],
        ['"opened here', "fine", 'a "quote" here', "fine"],
        ['"so" and "so"', '5" disk', '"', "fine", '""x'],
    ],
)
def test_tabbed_text_with_no_quoting_keeps_every_row(odd, place, block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    for texts in (odd + ["fine"] * 3, ["fine"] * 130 + odd):
        text = "".join("\t".join(row) + "\n" for row in tabbed(texts, place))
        assert cells(read(text.encode()))["t"] == texts


@pytest.mark.parametrize("block_bytes", [blocks.BLOCK_BYTES, 9])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_tabbed_text_that_is_quoted_keeps_its_tabs_and_line_breaks(place, block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    texts = ["two\nlines", '"Great" she said', "a\tb", "a\n\nb\tc", "if x:\n\t\tstop", "a\nb\tc\td"]
    csv.writer(text := io.StringIO(), delimiter="\t").writerows(tabbed(texts, place))
    assert cells(read(text.getvalue().encode()))["t"] == texts


@pytest.mark.parametrize("block_bytes", [blocks.BLOCK_BYTES, 9])
@pytest.mark.parametrize("other", ["fine", '"Great" she said'])
def test_tabbed_lines_that_could_be_one_row_or_several_are_one_with_a_note(
    other, block_bytes, monkeypatch
):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    table = read(f't\ty / {other}\ta / "first\tline / second line"\tb / last\ta')
    assert cells(table) == {"t": [other, "first\tline\nsecond line", "last"], "y": [*"aba"]}
    assert "Lines 3 to 4 are read as one row" in notes(table.profile)


@pytest.mark.parametrize("seed", range(40))
def test_tabbed_text_that_the_csv_module_wrote_is_read_back_exactly(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", rng.choice([9, 60, 1 << 20]))
    pieces = ["\t", "\t", "\n", "\n", '"', '" ', "w", "7"]

    def text():
        return f"w{''.join(rng.choices(pieces, k=rng.randrange(6)))}w"

    columns = {f"name{n}": [text() for _ in range(12)] for n in range(rng.randint(2, 4))}
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(written := io.StringIO(), delimiter="\t", quoting=quoting)
    writer.writerows([columns, *zip(*columns.values(), strict=True)])
    assert cells(read(written.getvalue().encode(), header=True)) == columns


def test_a_quoted_cell_may_hold_a_long_tabbed_table(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4000)
    assert read(('t\ty\nw\ta\n"' + "u\tv\n" * 3000 + 'end"\tb\n').encode()).rows == 2


@pytest.mark.parametrize("text", ["a;b\nc;d\ne;f", "a b\nc d\n1 2", 'say " ,\nso'])
def test_the_lines_of_a_quoted_cell_do_not_decide_how_rows_are_split(text):
    csv.writer(written := io.StringIO()).writerows([("x", "t"), (1, text), (2, text)])
    assert cells(read(written.getvalue().encode())) == {"x": [1, 2], "t": [text, text]}


def test_quoted_tabbed_text_that_is_cut_short_is_refused():
    with refused("bad_quotes", "Line 4"):
        read('x\tt / 1\t"a" / 2\t"b" / 3\t"two / lines / and')
