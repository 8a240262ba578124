"""Reading a randomly mutated file gives tokens or an `InvalidFileError`."""

import contextlib
import gzip
import io
import json
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats.archives import ArchiveMember, iter_archive_members
from app.formats.blocks import InvalidFileError, ReaderOptions
from app.formats.metadata import read_metadata_table, resolve_file_metadata
from app.formats.plain_text import iter_passages
from app.formats.readers import annotate_chunks, split_corpus_file
from app.formats.tables import parse_count_column, read_table
from tests.formats.file_builders import build_docx, build_pdf, build_workbook, rewrite_zip_member
from tests.formats.test_documents import BODY, PAGE
from tests.formats.test_records import CSV, OBJECTS, ROWS, TSV
from tests.formats.test_tei import PARSED, build_tei
from tests.formats.test_writers import CONLLU

EXAMPLES = 25
VERTICAL = '<doc id="a">\n<s>\nDogs\tNNS\tdog\nbark\tVVP\tbark\n<g/>\n.\tSENT\t.\n</s>\n</doc>\n'
TEXTS = {
    "a.txt": "A heading\n\nIt was a long and win-\nding road, and\nwe went on. So it goes.\n",
    "a.vrt": VERTICAL,
    "b.vrt": "<!-- #vrt positional-attributes: word ref dephead deprel written -->\n"
    "<s>\nde\t1\t2\tcase\tdu\nle\t2\t0\troot\t+\n</s>\n",
    "a.conllu": CONLLU,
    "a.cupt": "# global.columns = ID FORM HEAD DEPREL X\n1\tGo\t0\troot\t*\n2\ton\t1\tprt\t*\n",
    "a.xml": '<!DOCTYPE TEI [<!ENTITY e "x">]>' + build_tei("<p>A &e; b-<lb/>c<note>d</note></p>"),
    "b.xml": build_tei(PARSED),
    "a.html": PAGE,
    "a.csv": CSV,
    "a.tsv": TSV,
    "meta.csv": "sep=;\nfile;f\na;1.234\nb;1e+05\n",
    "a.jsonl": "\n".join(map(json.dumps, OBJECTS)),
    "a.json": json.dumps(OBJECTS),
    "tagged.txt": '<text id="a">The_DT dog_NN barks_VBZ ._.\nA_DT cat_NN purrs_VBZ ._.</text>\n',
    "old.conll": "1\tGo\tgo\t_\tVB\t_\t_\t_\t0\t_\tROOT\t_\n2\t!\t!\t_\t.\t_\t_\t_\t1\t_\tP\t_\n",
    "sentences.txt": "1\tOne sentence.\n2\tAnother one.\n",
}
INSERTIONS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;<>&#-_=/\\{}[]019\x0c\x1c\xff"),
    *(character.encode() for character in "\xad\u200b\u2028\x85\u0301\ufeff²\xa0"),
    *b"&#0; &#xD800; &#9; \\ud800 <w> </w> <s> </s> <g/> 9999999999999999999999999".split(),
]
edits = st.lists(
    st.tuples(
        st.integers(0, 9999),
        st.sampled_from([0, 0, 1, 2, 9, 60]),
        st.sampled_from([b"", *INSERTIONS]),
    ),
    min_size=1,
    max_size=4,
)


def apply_edits(data, changes):
    for position_seed, removed_count, inserted in changes:
        offset = position_seed * 7919 % (len(data) + 1)
        data = data[:offset] + inserted + data[offset + removed_count :]
    return data


def read_with_all_readers(name, data):
    """Read `data` as a metadata table, a corpus file and a table, and check each valid result."""
    options = ReaderOptions("en")
    for member in iter_archive_members(name, io.BytesIO(data)):
        if not isinstance(member, ArchiveMember):
            continue
        with contextlib.suppress(InvalidFileError):
            if table := read_metadata_table(name, member.file, options):
                resolve_file_metadata(["a.txt"], [table])
        with contextlib.suppress(InvalidFileError):
            for chunk in split_corpus_file(member.name, member.file, options):
                json.dumps(chunk.context, ensure_ascii=False).encode()
                if chunk.format == "text":
                    assert all(all(text) and text for text in iter_passages(chunk, "en"))
                elif not isinstance(
                    block := annotate_chunks([chunk], options)[0], InvalidFileError
                ):
                    assert (block.tokens["word"].str.strip_chars() != "").all()
                    assert not any(block.tokens.drop("written").null_count().row(0))
    if name.endswith(("sv", "xlsx")):
        with contextlib.suppress(InvalidFileError):
            table = read_table(name, io.BytesIO(data), expected_columns=["f"])
            assert (parse_count_column(table, table.frame.columns[-1]) >= 0).all()


@pytest.mark.parametrize("name", TEXTS)
@settings(max_examples=EXAMPLES)
@given(changes=edits)
def test_text_formats(name, changes):
    read_with_all_readers(name, apply_edits(TEXTS[name].encode(), changes))


def build_tar():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        entry = tarfile.TarInfo("ä.txt")
        entry.size = 5
        archive.addfile(entry, io.BytesIO(b"Hello"))
    return file.getvalue()[:3072]


BOOK, DOCUMENT = build_workbook(ROWS), build_docx(BODY)
BINARY_FILE_BUILDERS = {
    "a.xlsx": lambda edit: edit(BOOK),
    "b.xlsx": lambda edit: rewrite_zip_member(BOOK, "xl/worksheets/sheet1.xml", edit),
    "c.xlsx": lambda edit: rewrite_zip_member(BOOK, "xl/workbook.xml", edit),
    "a.docx": lambda edit: rewrite_zip_member(DOCUMENT, "word/document.xml", edit),
    "a.pdf": lambda edit: edit(build_pdf(["Hello there."])),
    "a.zip": lambda edit: edit(BOOK),
    "a.tar": lambda edit: edit(build_tar()),
    "a.gz": lambda edit: edit(gzip.compress(b"Hello there.", mtime=0)),
}


@pytest.mark.parametrize("name", BINARY_FILE_BUILDERS)
@settings(max_examples=EXAMPLES // 4)
@given(changes=edits)
def test_binary_formats(name, changes):
    read_with_all_readers(name, BINARY_FILE_BUILDERS[name](lambda data: apply_edits(data, changes)))
