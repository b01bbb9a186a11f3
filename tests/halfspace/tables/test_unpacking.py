import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from compression import zstd

import pytest

from halfspace.errors import LimitError
from halfspace.limits import Limits
from halfspace.tables.formats.detection import file_opener, is_packed
from halfspace.tables.options import ReadOptions
from halfspace.tables.source import ReadContext
from tests.halfspace.support import cells, fit, notes, read, refused, uploaded, workbook

TEXT = b"x,y\n" + b"".join(b"%d,%c\n" % (n * n, 97 + n % 2) for n in range(300))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


STREAMS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress}
PACKINGS = STREAMS | {
    "zip": lambda data: zipped({"t.csv": data}),
    "gzip, tar": lambda data: tarred({"t.csv": data}),
}


@pytest.mark.parametrize("name", PACKINGS)
def test_a_packed_file_is_read_for_training_and_for_prediction(name):
    fitted = fit(data := PACKINGS[name](TEXT))
    assert cells(fitted.table) == cells(read(TEXT))
    assert fitted.table.profile.read_as["compression"] == name
    assert fitted.file(data) == fitted.X.tolist()
    with uploaded(data) as path:
        assert is_packed(path)


@pytest.mark.parametrize("name", STREAMS)
def test_every_stream_of_a_file_is_read(name):
    assert read(STREAMS[name](TEXT[:100]) + STREAMS[name](TEXT[100:])).rows == 300


@pytest.mark.parametrize("name", PACKINGS)
def test_a_packed_file_that_is_cut_short_or_damaged_is_refused(name):
    data = PACKINGS[name](TEXT)
    for damaged in (data[:-3], data[: len(data) // 2], data[:200] + data[300:]):
        with refused("unreadable_file", "cut short"):
            read(damaged)


@pytest.mark.parametrize("name", PACKINGS)
def test_unpacking_keeps_within_the_limit_and_asks_for_disk(name):
    with pytest.raises(LimitError, match="HALFSPACE_MAX_UNPACKED_BYTES"):
        read(PACKINGS[name](b" " * 200_000), Limits(unpacked_bytes=100_000))
    asked = []
    with uploaded(PACKINGS[name](TEXT)) as path:
        file_opener(path)(ReadContext(ReadOptions(), Limits(), require_disk=asked.append))
    assert asked[-1] == len(TEXT)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archives_table_is_found_among_its_other_files(pack):
    others = {"__MACOSX/d/._t.csv": b"\0", "d/.DS_Store": b"\0", "d/": b"", "d/README.md": b"Hello"}
    table = read(pack(others | {"d/t.csv.gz": gzip.compress(TEXT)}))
    assert (table.rows, table.profile.read_as["member"]) == (300, "d/t.csv.gz")
    assert "README.md" in notes(table.profile) and "DS_Store" not in notes(table.profile)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_of_several_tables_asks_which(pack):
    data = pack({"d/train.csv": TEXT, "d/test.xlsx": workbook(s=[["x"], [1]])})
    with refused("several_tables", "'d/train.csv', 'd/test.xlsx'", "?member="):
        read(data)
    assert [read(data, member=name).rows for name in ("d/train.csv", "test.xlsx")] == [300, 1]
    with refused("unknown_member", "Did you mean 'd/train.csv'"):
        read(data, member="d/trains.csv")


def test_a_zip_file_that_cannot_be_read_says_why():
    locked = bytearray(zipped({"t.csv": TEXT}))
    locked[locked.rindex(b"PK\x01\x02") + 8] |= 1
    for data, code, phrase in (
        (bytes(locked), "password_protected", "password-protected"),
        (zipped({}), "no_rows", "empty"),
        (zipped({"t.csv": TEXT}, zipfile.ZIP_BZIP2), "unknown_format", "Deflate"),
        (zipped({"t.zip": zipped({"t.csv": TEXT})}), "unknown_format", "zip within zip"),
        (zipped({"[Content_Types].xml": b"<a/>"}), "unknown_format", "other than a workbook"),
    ):
        with refused(code, phrase):
            read(data)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_hidden_table_is_read_if_it_is_named_or_the_only_one(pack):
    others = {".cache/._t.csv": b"\0", "README.md": b"Hello", ".gitignore": b"*"}
    assert read(pack({".cache/t.csv": TEXT} | others)).rows == 300
    assert read(pack({".t.csv": TEXT, ".DS_Store": b"\0"})).rows == 300
    both = pack({".cache/t.csv": TEXT, "d/t.csv": b"x\n1\n"})
    assert [read(both, member=name).rows for name in (None, "t.csv", ".cache/t.csv")] == [1, 1, 300]


@pytest.mark.parametrize("nulls", [4, 512, 200_000])
def test_null_padding_after_an_xz_stream_is_passed_over(nulls):
    first, second = (lzma.compress(part) + bytes(nulls) for part in (TEXT[:100], TEXT[100:]))
    assert cells(read(first + second)) == cells(read(TEXT))
    with refused("unreadable_file"):
        read(first + second[1:])
