import io
import zipfile

import pytest
import xlsxwriter

from halfspace.errors import LimitError
from tests.halfspace.support import cells, fit, notes, read, refused, workbook
from tests.halfspace.workbooks import old_workbook, open_workbook
from tests.swelling import edited

WIDE = b'table:number-columns-repeated="1000000000"'
SHOWN = [
    (0.75, "h:mm", "18:00:00"),
    (0.5 + 1 / 86_400, "h:mm:ss AM/PM", "12:00:01"),
    (0, "[$-409]hh:mm", "00:00:00"),
    (1.5, "[h]:mm:ss", 129_600),
    (-0.25, "[hh]:mm", -21_600),
    (90.5 / 86_400, "mm:ss.0", 90.5),
    (0.65, "0%", 65),
    (2.5, '0.0 "hours"', 2.5),
    (2.5, "[Red]0.00E+00", 2.5),
    (45_000.5, "yyyy-mm-dd h:mm", "2023-03-15 12:00:00"),
    (45_000.5, "h:mm", "2023-03-15 12:00:00"),
]


def new_workbook(s):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, s[0])
        for place, (value, code) in enumerate(s[1]):
            sheet.write(1, place, value, book.add_format({"num_format": code}))
    return buffer.getvalue()


@pytest.mark.parametrize("write", [new_workbook, old_workbook])
def test_a_number_is_what_its_format_shows(write):
    data = write(s=[[f"c{n}" for n in range(len(SHOWN))], [each[:2] for each in SHOWN]])
    assert [*read(data, header=True).preview()[0].values()] == [each[2] for each in SHOWN]


def test_an_open_workbooks_types_carry_over():
    styles = (
        '<number:time-style style:name="N" number:truncate-on-overflow="false"><number:hours/>'
        '</number:time-style><style:style style:name="long" style:data-style-name="N"/>'
    )
    time = b'office:value-type="time" office:time-value="PT18H30M00S"'
    row = [
        time,
        time + b' table:style-name="long"',
        b'office:value-type="percentage" office:value="0.65"',
        b'office:value-type="date" office:date-value="2024-01-31"',
        b'office:value-type="boolean" office:boolean-value="true"',
        b'office:value-type="string" office:string-value="" calcext:value-type="error"',
        b'office:value-type="currency" office:value="7" table:number-columns-repeated="2"',
        'a<text:s text:c="2"/>b',
    ]
    table = read(open_workbook(styles, 2, s=[[*"abcdefghi"], row]))
    expected = ["18:30:00", 66_600, 65, "2024-01-31", "true", None, 7, 7, "a  b"]
    assert [[*row.values()] for row in table.preview()] == [expected] * 2
    assert "error cells" in notes(table.profile)


def test_an_open_workbooks_formats_are_found_where_libreoffice_puts_them():
    shared = (
        '<number:time-style style:name="long" number:truncate-on-overflow="false"><number:hours/>'
        '</number:time-style><number:time-style style:name="clock"><number:hours/>'
        '</number:time-style><number:time-style style:name="lap"><number:minutes/>'
        '</number:time-style><number:text-style style:name="sections">'
        '<style:map style:apply-style-name="long"/></number:text-style>'
        '<style:style style:name="Elapsed" style:data-style-name="long"/>'
    )
    formats = ["long", "lap", "sections", "clock"]
    own = "".join(f'<style:style style:name="{n}" style:data-style-name="{n}"/>' for n in formats)
    own += '<style:style style:name="heir" style:parent-style-name="Elapsed"/>'
    time = b'office:value-type="time" office:time-value="PT%dH00M00S" table:style-name="%b"'
    row = [time % (36, style) for style in (b"long", b"lap", b"sections", b"heir", b"clock")]
    row.append(time % (45_000 * 24 + 12, b"clock"))
    truth = b'table:formula="of:=%b()" office:value-type="float" office:value="%d"'
    row += [truth % (b"TRUE", 1), truth % (b"FALSE", 0)]
    buffer = io.BytesIO(open_workbook(own, s=[[*"abcdefgh"], row]))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("styles.xml", f"<office:styles>{shared}</office:styles>")
    found = [*read(buffer.getvalue(), header=True).preview()[0].values()]
    assert found == [*[129_600] * 4, "12:00:00", "2023-03-15 12:00:00", "true", "false"]


def test_a_date_shown_as_a_time_counts_from_the_workbooks_own_day_zero():
    time = b'office:value-type="time" office:time-value="PT8790H00M00S"'
    data = open_workbook('<table:null-date table:date-value="1904-01-01"/>', s=[["at"], [time]])
    assert cells(read(data)) == {"at": ["1905-01-01 06:00:00"]}


def test_a_time_is_the_same_level_in_a_workbook_and_in_text():
    book = new_workbook([["at"], [(0.375, "h:mm")]])
    assert fit("at,y / 9:00,a / 18:00,b").file(book) == [[0, 1]]


@pytest.mark.parametrize("write", [workbook, old_workbook, open_workbook])
def test_every_workbook_has_the_same_rules_for_sheets_and_layout(write):
    rows = [[*"xny"], [1, 4, "a"], [2, 5, "b"], ["Second region"], [" x", "n", "Y "], [3, 6, "a"]]
    data = write(cover=[["Hello"]], data=rows)
    assert cells(table := read(data)) == {"x": [1, 2, 3], "n": [4, 5, 6], "y": ["a", "b", "a"]}
    assert "Skipped 1 title. Skipped 1 repeated header." in notes(table.profile)
    assert cells(read(data, sheet="cover", header=False)) == {"c1": ["Hello"]}


@pytest.mark.parametrize(
    ("value", "phrase"),
    [
        (b"<v></v>", "no stored value"),
        (b"<v />", "no stored value"),
        (b"", "no stored value"),
        (b"<v>0</v>", "all 0"),
        (b"<v>0.5</v>", None),
    ],
)
def test_formulas_that_were_never_calculated_get_a_note(value, phrase):
    data = edited(
        [["x", "f", "y"], [1, "=A2/2", "a"]], b'<v>0</v></c><c r="C2', value + b'</c><c r="C2'
    )
    assert [phrase in note for note in read(data).profile.notes] == [True] * bool(phrase)


def test_a_formula_whose_value_is_empty_text_needs_no_note():
    data = edited([["x", "f"], [1, "=A2"]], b"><f>A2</f><v>0", b' t="str"><f>A2</f><v>')
    assert not read(data).profile.notes


@pytest.mark.parametrize(
    "write",
    [
        lambda: open_workbook(repeats=10**9, s=[["x"], [1]]),
        lambda: open_workbook(repeats=10**4, s=[["x"], ["long " * 6000]]),
        lambda: open_workbook(s=[[b'office:value-type="float" office:value="1" ' + WIDE]]),
        lambda: old_workbook(s={0: ["x"], 20_000: [None] * 255 + [1]}),
        lambda: old_workbook(s=[["long " * 6000] * 50] * 100),
    ],
    ids=range(5),
)
def test_a_small_workbook_cannot_hold_a_huge_table(write):
    with pytest.raises(LimitError):
        read(write())


def test_an_old_workbook_that_is_cut_short_is_refused():
    data = old_workbook(s=[["x", "y"], *([n, "a"] for n in range(300))])
    for size in (len(data) // 2, len(data) - 512):
        with refused("unreadable_file"):
            read(data[:size])


def test_a_workbook_with_a_password_is_named():
    old = old_workbook(s=[["x"], [1]])
    stream, package = ("Workbook".ljust(16, "\0"), "EncryptedPackage")
    for data in (
        old.replace(b"\xe1\0\x02\0\xb0\x04", b"\x2f\0\x02\0\x01\0"),  # A FILEPASS record.
        old.replace(stream.encode("utf-16-le"), package.encode("utf-16-le")),
        open_workbook(manifest="<manifest:encryption-data/>"),
    ):
        with refused("password_protected", "no password"):
            read(data)
