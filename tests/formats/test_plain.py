import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy

from app.formats import plain_text
from app.formats.blocks import ReaderOptions
from app.formats.readers import annotate_chunks
from app.nlp import pipelines
from app.nlp.pipelines import ensure_pipeline
from app.runtime.errors import InvalidInputError
from app.runtime.settings import Settings
from tests.formats.reader_helpers import (
    list_documents,
    list_sentences,
    read_block,
    reconstruct_text,
    split_text,
)
from tests.prerequisites import skip_unless_ci


def require_standard_pipeline(language):
    try:
        return ensure_pipeline(language, None, Settings().pipelines, print)
    except InvalidInputError as error:
        skip_unless_ci(str(error))


@pytest.fixture(scope="module")
def blank_pipeline(tmp_path_factory):
    """A pipeline that only tokenizes, and so is fast enough for megabytes."""
    directory = tmp_path_factory.mktemp("blank")
    spacy.blank("en").to_disk(directory)
    return ensure_pipeline("en", str(directory), directory, print)


def test_documents_in_one_chunk_stay_separate(blank_pipeline):
    long_text = "It rains. " * 30_000
    block = read_block(
        f"id,text\na,No full stop\nb,\nc,{long_text}\nd,the end\n", "a.csv", pipeline=blank_pipeline
    )
    assert [document[:2] for document in list_documents(block)] == [
        (0, "a"),
        (3, "c"),
        (90_003, "d"),
    ]
    assert (list_sentences(block)[0], list_sentences(block)[-1]) == ("No full stop", "the end")


def test_english_is_parsed_to_ud():
    text = "A Heading\n\n  The committee made a difficult\n  decision in March.  It was\tlate.\n"
    block = read_block(text, pipeline=require_standard_pipeline("en"))
    assert list_sentences(block) == [
        "A Heading",
        "The committee made a difficult decision in March .",
        "It was late .",
    ]
    assert reconstruct_text(block) == " ".join(text.split())
    assert block.tokens.row(7)[:7] == (
        "decision",
        "decision",
        "NOUN",
        "NN",
        "Number=Sing",
        "obj",
        -3,
    )
    assert list_documents(block) == [(0, "a.txt", {})]


def test_chunks_of_several_files_are_parsed_together():
    options = ReaderOptions("en", require_standard_pipeline("en"))
    texts = ["No full stop", "here\n\nTwo passages.", "Last."]
    blocks = annotate_chunks([split_text(text, text, options)[0] for text in texts], options)
    assert [list_sentences(block) for block in blocks] == [
        ["No full stop"],
        ["here", "Two passages ."],
        ["Last ."],
    ]
    assert [block.documents[0].name for block in blocks] == texts


def test_german_is_parsed_to_ud():
    text = "Die Regierung hat eine Entschei\xaddung getroffen."
    tokens = read_block(text, language="de", pipeline=require_standard_pipeline("de")).tokens
    assert tokens.select("lemma", "tag", "deprel", "head").row(4) == (
        "Entscheidung",
        "NN",
        "obj",
        1,
    )


def test_five_megabytes_on_one_line_are_cut_between_sentences(blank_pipeline):
    sentence = "Counterrevolutionaries misunderstood internationalization ."
    block = read_block((sentence.replace(" .", ".") + " ") * 87_000, pipeline=blank_pipeline)
    assert list_sentences(block) == [sentence] * 87_000
    assert len(block.documents) == 1


@pytest.mark.parametrize("unit", ["ä", "(", "語", "ab "])
def test_text_without_boundaries_loses_nothing(blank_pipeline, monkeypatch, unit):
    monkeypatch.setattr(plain_text, "TEXT_CHUNK_BYTES", 1001)
    words = read_block(unit * 3000, pipeline=blank_pipeline).tokens["word"]
    assert "".join(words) == unit.strip() * 3000
    assert words.str.len_chars().max() <= 255


def test_document_start_survives_leading_blank_chunks(blank_pipeline):
    assert list_documents(read_block("\n" * 600_000 + "Text.", pipeline=blank_pipeline)) == [
        (0, "a.txt", {})
    ]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("bundestag_17005.utf8-cr.txt", None), ("bundestag_18050.8bit-crlf.txt", "windows-1252")],
)
def test_protocols_keep_their_headings(shared_data, blank_pipeline, name, encoding):
    block = read_block(
        (shared_data / "formats" / name).read_bytes(), encoding=encoding, pipeline=blank_pipeline
    )
    assert list_sentences(block)[1:3] == ["Deutscher Bundestag", "Stenografischer Bericht"]
    assert "Präsident" in block.tokens["word"]
    assert not block.tokens["word"].str.contains(r"^$|[\s\p{C}]").any()


@pytest.mark.parametrize(
    ("language", "name", "message"),
    [
        ("English", None, "no standard pipeline"),
        ("en", "json", "Unknown pipeline"),
        ("en", "no/such/folder", "Unknown pipeline"),
        ("de", "en_core_web_sm", "for the language 'en'"),
    ],
)
def test_pipelines_that_cannot_be_used(tmp_path, language, name, message):
    with pytest.raises(InvalidInputError, match=message):
        ensure_pipeline(language, name, tmp_path, print)


def test_an_installed_pipeline_is_used_as_it_is(tmp_path, monkeypatch):
    package = tmp_path / "en_core_web_md"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "meta.json").write_text(json.dumps({"lang": "en"}))
    monkeypatch.syspath_prepend(tmp_path)
    assert ensure_pipeline("en", package.name, tmp_path, print) == package.name


def test_concurrent_callers_download_once(tmp_path, monkeypatch):
    async def fake_download(name, scratch, report):
        report(name)
        (scratch / name).mkdir()
        return scratch / name

    monkeypatch.setattr(pipelines, "_fetch_package", fake_download)
    reports = []
    with ThreadPoolExecutor(4) as executor:
        pipeline_paths = set(
            executor.map(lambda _: ensure_pipeline("fi", None, tmp_path, reports.append), "abcd")
        )
    assert pipeline_paths == {str(tmp_path / "fi_core_news_sm-3.8")}
    assert reports == ["fi_core_news_sm"]
