import bz2
import gzip
import hashlib
import io
import lzma
import random
import tarfile
import zipfile

import pytest

from app.formats import archives
from app.formats.archives import ArchiveMember, is_system_file, iter_archive_members

FILES = {"news/a.txt": b"one", "b.txt": b"two"}


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def build_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, "b.txt"
        archive.addfile(link)
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def extract_contents(name, data):
    """Return each member's bytes by name, or its error message if it is unreadable."""
    contents = {}
    for member in iter_archive_members(name, io.BytesIO(data)):
        contents[member.name] = (
            member.file.read() if isinstance(member, ArchiveMember) else member.cause
        )
        if isinstance(member, ArchiveMember):
            assert member.digest == hashlib.sha256(contents[member.name]).hexdigest()
    return contents


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("pack", [build_zip, build_tar])
def test_compression_and_archives(compress, pack):
    assert extract_contents("a.gz", compress(b"text")) == {"a.gz": b"text"}
    assert extract_contents("c", compress(pack(FILES))) == {
        "c/news/a.txt": b"one",
        "c/b.txt": b"two",
    }


def test_nested_archives():
    inner = gzip.compress(build_tar({"./a.txt.xz": lzma.compress(b"one")}))
    assert extract_contents("c.ZIP", build_zip({"d.tgz": inner})) == {
        "c.ZIP/d.tgz/a.txt.xz": b"one"
    }


@pytest.mark.parametrize("path", ["../a.txt", "b/../../a.txt", "/a.txt", "C:\\a.txt", "..\\a.txt"])
def test_path_traversal_is_rejected(path):
    for name, pack in (("c.zip", build_zip), ("c.tar", build_tar)):
        error_message, valid_content = extract_contents(
            name, pack({path: b"a", "b..txt": b"b"})
        ).values()
        assert ("leads out" in error_message, valid_content) == (True, b"b")


def test_system_files_and_directories_are_skipped():
    system_files = ["__MACOSX/a.txt", "x/.DS_Store", "x\\Thumbs.db", "x/._a.txt"]
    assert all(map(is_system_file, system_files))
    files = dict.fromkeys([*system_files, "x/", "./a._b.txt"], b"")
    assert extract_contents("c.zip", build_zip(files)) == {"c.zip/a._b.txt": b""}
    assert extract_contents("c.zip", build_zip({})) == {"c.zip": "The archive holds no files."}


def test_a_word_file_is_not_an_archive():
    assert list(extract_contents("a.docx", build_zip(FILES))) == ["a.docx"]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.gz", gzip.compress(b"text" * 999)[:-9]),
        ("a.xz", lzma.compress(b"text")[:-9]),
        ("a.zip", build_zip(FILES)[:-30]),
        ("a.tar", b"text"),
        ("a.tar", build_tar(FILES)[:1536] + b"?" + build_tar(FILES)[1537:]),
        ("a.tar", build_tar(FILES)[:1536]),
        ("a.tar", build_tar(FILES)[:1600]),
        ("a.tgz", gzip.compress(build_tar({"a": random.Random(0).randbytes(9999)}))[:5000]),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_corrupt_archive_is_reported(name, data):
    assert "cannot be unpacked" in extract_contents(name, data)[name]


def test_corrupt_zip_member_does_not_affect_the_others():
    contents = extract_contents("c.zip", build_zip(FILES).replace(b"one", b"eno"))
    assert "cannot be unpacked" in contents["c.zip/news/a.txt"]
    assert contents["c.zip/b.txt"] == b"two"
    data = bytearray(build_zip(FILES))
    data[data.index(b"PK\1\2") + 8] |= 1
    assert "encrypted" in extract_contents("c.zip", data)["c.zip/news/a.txt"]


def test_limits(monkeypatch):
    data = b"text"
    for _ in range(archives.MAX_DEPTH):
        data = gzip.compress(data)
    assert extract_contents("a.gz", data) == {"a.gz": b"text"}
    assert "nest" in extract_contents("a.gz", gzip.compress(data))["a.gz"]
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 1000)
    assert "expands" in extract_contents("a.bz2", bz2.compress(b"a" * 10**6))["a.bz2"]
