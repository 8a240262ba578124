"""Decompression bombs, entity expansion and references to other files are rejected."""

import gzip
import io
import json
import subprocess
import sys
import tarfile
import zipfile
import zlib

from tests.formats.file_builders import build_docx, build_pdf, build_workbook, rewrite_zip_member
from tests.prerequisites import skip_unless_ci

READER_SCRIPT = """
import json, resource, sys
from pathlib import Path
from app.formats import archives, blocks, readers
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
archives.ALWAYS_ALLOWED_BYTES = 50_000_000
causes = {}
for path in Path(sys.argv[1]).iterdir():
    for member in archives.iter_archive_members(path.name, path.open("rb")):
        try:
            if isinstance(member, archives.UnreadableMember):
                raise blocks.InvalidFileError(member.cause)
            list(readers.split_corpus_file(member.name, member.file, blocks.ReaderOptions("en")))
        except blocks.InvalidFileError as error:
            causes[path.name] = error.cause
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
print(json.dumps([causes, peak // 1000]))
"""
MEGABYTE = bytes(10**6)


def build_zip(name, data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr(name, data)
    return file.getvalue()


def build_deflate_stream(megabytes):
    """Return a zlib stream of about `megabytes` of zeros, by repeating a fully flushed block."""
    stream = zlib.compressobj()
    first_block, repeated_block = (
        stream.compress(MEGABYTE) + stream.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    return first_block + repeated_block * megabytes


def build_long_header(header_type):
    header = tarfile.TarInfo("a")
    header.type, header.size = header_type, 3 * 10**9
    return gzip.compress(header.tobuf(tarfile.GNU_FORMAT))


def build_global_headers(count):
    """Return `count` tar entries that each add 0.6 MB to the archive's global pax headers."""
    entries = (
        tarfile.TarInfo.create_pax_global_header({f"key{index}": "a" * 600_000})
        + tarfile.TarInfo("._a").tobuf()
        for index in range(count)
    )
    return b"".join(entries) + bytes(1024)


def test_bombs_are_refused_in_little_memory(tmp_path):
    if sys.platform != "linux":
        skip_unless_ci("Memory is capped and measured on Linux only.")
    (secret := tmp_path / "secret").write_text("Not for the corpus.")
    nested_entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    tei = "<!DOCTYPE TEI [{}]><TEI><text><p>&e10;</p></text></TEI>".format
    zeros = gzip.compress(MEGABYTE) * 3000
    book, sheet = build_workbook([["text"], ["a"]]), "xl/worksheets/sheet1.xml"
    word, body = build_docx(""), "word/document.xml"
    files = {
        "zeros.gz": (zeros, "expands"),
        "nested.zip": (build_zip("a.gz", zeros), "expands"),
        "bzip2.zip": (build_zip("a", MEGABYTE, zipfile.ZIP_BZIP2), "compression"),
        "name.tgz": (build_long_header(tarfile.GNUTYPE_LONGNAME) + zeros, "header"),
        "link.tgz": (build_long_header(tarfile.GNUTYPE_LONGLINK) + zeros, "header"),
        "pax.tgz": (build_long_header(tarfile.XHDTYPE) + zeros, "header"),
        "global.tar": (build_global_headers(3), "global header"),
        "out.zip": (build_zip("../secret", "Overwritten."), "leads out"),
        "laughs.xml": (tei(f'<!ENTITY e0 "ha">{nested_entities}').encode(), "entity"),
        "long.xml": (tei(f'<!ENTITY e10 "{"a" * 10**5}">').encode(), "entity"),
        "file.xml": (tei(f'<!ENTITY e10 SYSTEM "{secret.as_uri()}">').encode(), "entity"),
        "dtd.xml": (tei(f'<!ENTITY % p SYSTEM "{secret.as_uri()}"> %p;').encode(), "unknown"),
        "deep.xml": (b"<TEI>" + b"<a>" * 10**6, "nest"),
        "deep.html": (b"<div>" * 10**6, "nest"),
        "tags.docx": (rewrite_zip_member(word, body, lambda _: b"<a/>" * 4_500_000), "unpacks"),
        "entity.docx": (
            rewrite_zip_member(word, body, lambda _: tei(nested_entities).encode()),
            "entities",
        ),
        "zeros.xlsx": (rewrite_zip_member(book, sheet, lambda _: MEGABYTE * 30), "unpacks"),
        "zeros.pdf": (build_pdf(build_deflate_stream(3000)), "PDF"),
    }
    (directory := tmp_path / "files").mkdir()
    for name, (data, _) in files.items():
        (directory / name).write_bytes(data)
    causes, peak_megabytes = json.loads(
        subprocess.check_output([sys.executable, "-c", READER_SCRIPT, directory])
    )
    assert {
        name: causes.get(name) for name in files if files[name][1] not in causes.get(name, "")
    } == {}
    assert peak_megabytes < 400
    assert secret.read_text() == "Not for the corpus."
