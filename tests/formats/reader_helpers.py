"""Helpers that read a corpus file from a string, as an import does."""

import io
import json
from dataclasses import replace

import polars as pl
import pytest

from app.formats.blocks import AnnotatedBlock, InvalidFileError, ReaderOptions
from app.formats.plain_text import iter_passages
from app.formats.readers import annotate_chunks, split_corpus_file
from app.nlp.packing import PackedTokens
from app.nlp.tokens import SCHEMA


def split_text(text, name, options):
    """Return the chunks of the file `name` with content `text`, after a JSON round trip."""
    data = text.encode() if isinstance(text, str) else text
    chunks = split_corpus_file(name, io.BytesIO(data), options)
    return [replace(chunk, context=json.loads(json.dumps(chunk.context))) for chunk in chunks]


def read_block(text, name="a.txt", language="en", **options):
    """Return the whole file as one token block, or raise its `InvalidFileError`."""
    options = ReaderOptions(language, **options)
    tables, documents = [], []
    for block in annotate_chunks(split_text(text, name, options), options):
        if isinstance(block, InvalidFileError):
            raise block
        assert block.tokens.schema == SCHEMA
        row_offset = sum(map(len, tables))
        documents += [
            replace(document, start=document.start + row_offset) for document in block.documents
        ]
        tables.append(block.tokens)
    return AnnotatedBlock(PackedTokens.from_table(pl.concat(tables)), documents)


def read_raw_documents(text, name, language="en", **options):
    """Return the parser's input: each document's name, metadata and passages."""
    raw_documents = []
    for chunk in split_text(text, name, ReaderOptions(language, **options)):
        assert chunk.format == "text"
        for (_, title, metadata), part_passages in zip(
            chunk.context["parts"], iter_passages(chunk, language), strict=True
        ):
            if title is not None:
                raw_documents.append((title, metadata, []))
            raw_documents[-1][2].extend(part_passages)
    return raw_documents


def capture_read_error(text, name="a.txt", **options):
    """Return the `InvalidFileError` that reading `text` must raise."""
    with pytest.raises(InvalidFileError) as raised:
        read_block(text, name, **options)
    return raised.value


def list_sentences(block):
    grouped = block.tokens.group_by(pl.col("sentence_start").cum_sum(), maintain_order=True)
    return grouped.agg(pl.col("word").str.join(" "))["word"].to_list()


def reconstruct_text(block):
    """Return the text of `block` with its original spacing and multiword tokens."""
    rows = block.tokens.select(pl.coalesce("written", "word"), "space_after").rows()
    return "".join(word + " " * space for word, space in rows).strip()


def list_documents(block):
    return [(document.start, document.name, document.metadata) for document in block.documents]


def convert_spaces_to_tabs(text):
    """Return `text` with lines stripped and spaces as tabs, except in tags and comments."""
    lines = (line.strip() for line in text.strip().split("\n"))
    return "".join(
        (line if line[:1] == "#" or line[:1] + line[-1:] == "<>" else line.replace(" ", "\t"))
        + "\n"
        for line in lines
    )
