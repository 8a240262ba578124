"""Running text with a tag on each word, `dog_NN` or `dog/nn`, turned into a vertical file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import BinaryIO

import polars as pl

from app.formats import structures, vertical
from app.formats.blocks import ReaderOptions, TextChunk
from app.formats.characters import iter_utf8_chunks, split_at_boundaries
from app.nlp.tags import to_upos

_CHUNK_BYTES = 1_000_000
_SAMPLE_TOKENS = 2000
_MIN_TAGGED_FRACTION = 0.9
_MIN_KNOWN_TAG_FRACTION = 0.8
_MAX_WRAPPED_LINE_TOKENS = 30
_RECORD_SUFFIXES = (".csv", ".json", ".jsonl", ".xlsx", ".xlsm")

# Python and Polars both read these patterns. A tagged bracket, `<_SYM`, starts no markup.
_MARKUP = r"<(?:/?[A-Za-z][\w:.-]*(?: +[\w:.-]+ *=[^<>\t\n]*)? */?|[?!][^<>\t\n]+)>"
# CLAWS's sentence marks, and the Penn Treebank's chunk brackets and rules.
_DECORATION = r"(?:[\^\[\]]|={5,}|-{5,}(?:_-+)?)"
_SENTENCE_NUMBER = r"(?m)^\d+\t"
_FINAL_PUNCTUATION = frozenset(".!?…。！？")
_CLOSING_PUNCTUATION = frozenset(("''", *"\"'”’)]»"))
# With a lemma, the separator is ambiguous unless tags start in upper case.
_UPPER_CASE_TAG = r"(?:[A-Z$][^\s_/]*|[^\w\s/]+|-[A-Z]+-|IN/that)"


@dataclass(frozen=True)
class TokenFormat:
    """`pattern` matches a tagged token, with one named group for each column."""

    pattern: str
    columns: tuple[str, ...]


def _build_formats(separator: str) -> Iterator[TokenFormat]:
    groups = {
        "word": r"(?P<word>\S+?)",
        "lemma": r"(?P<lemma>\S+)",
        "tag": f"(?P<tag>{_UPPER_CASE_TAG})",
    }
    for columns in (("word", "tag", "lemma"), ("word", "lemma", "tag")):
        yield TokenFormat(f"^{separator.join(groups[name] for name in columns)}$", columns)
    tag = rf"(?P<tag>IN/that|[^\s{separator}]+)"
    yield TokenFormat(f"^{groups['word']}{separator}{tag}$", ("word", "tag"))


_TOKEN_FORMATS = [*_build_formats("_"), *_build_formats("/")]


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `sample` consists of tagged tokens such as `dog_NN` or `dog/nn`."""
    return suffix not in _RECORD_SUFFIXES and _detect_format(sample, options.language) is not None


def _iter_tokens(text: str) -> Iterator[str]:
    text = re.sub(f"{_SENTENCE_NUMBER}|{_MARKUP}", " ", text)
    for item in re.finditer(r"\S+", text):
        if not re.fullmatch(_DECORATION, item[0]):
            yield item[0]


def _detect_format(sample: str, language: str) -> TokenFormat | None:
    """Return the format that matches the tokens of `sample`, or None.

    File paths and identifiers have separators too, so the tags themselves must be plausible.
    """
    if "_" not in sample and "/" not in sample:
        return None
    items = (token for token in _iter_tokens(sample[:60_000]) if len(token) < 100)
    # Most files fail on their first tokens.
    tokens = list(islice(items, 100))
    if len(tokens) < 3 or sum("_" in token or "/" in token for token in tokens) < len(tokens) / 2:
        return None
    tokens += islice(items, _SAMPLE_TOKENS)
    candidates = []
    for token_format in _TOKEN_FORMATS:
        matches = list(filter(None, map(re.compile(token_format.pattern).match, tokens)))
        if len(matches) >= _MIN_TAGGED_FRACTION * len(tokens):
            upos = to_upos(pl.Series([match["tag"] for match in matches]), language).to_list()
            known_fraction = 1 - upos.count("X") / len(upos)
            is_known = known_fraction >= _MIN_KNOWN_TAG_FRACTION and len(set(upos)) > 1
            if is_known and {"NOUN", "PROPN", "VERB", "AUX"} & set(upos):
                return token_format
            if _has_unknown_tagset(matches):
                candidates.append(token_format)
    return candidates[0] if candidates else None


def _has_unknown_tagset(matches: list[re.Match[str]]) -> bool:
    """Return whether `matches` look tagged: final punctuation has a tag, and tags recur."""
    has_tagged_punctuation = any(match["word"] in _FINAL_PUNCTUATION for match in matches)
    tags, words = ({match[name] for match in matches} for name in ("tag", "word"))
    return has_tagged_punctuation and 1 < len(tags) <= len(words)


def _is_wrapped(sample: str, token_format: TokenFormat) -> bool:
    """Return whether sentences continue over line ends. Otherwise each line ends a sentence."""
    lines = [
        [
            match["word"]
            for token in _iter_tokens(line)
            if (match := re.match(token_format.pattern, token[:100]))
            and match["word"] not in _CLOSING_PUNCTUATION
        ]
        for line in sample[:30_000].split("\n")
    ]
    if max(map(len, lines)) > _MAX_WRAPPED_LINE_TOKENS:
        return False
    continued_count = sum(
        line[-1] not in _FINAL_PUNCTUATION and not following[0][0].isupper()
        for line, following in pairwise(lines)
        if line and following
    )
    has_punctuation = any(word in _FINAL_PUNCTUATION for line in lines for word in line)
    return has_punctuation and continued_count > 0.1 * sum(map(bool, lines))


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Convert a `file` of inline-tagged text to vertical lines, and return them as chunks."""
    token_format = _detect_format(sample, options.language)
    assert token_format is not None
    is_wrapped = _is_wrapped(sample, token_format)
    markup = "\n".join([*re.findall(_MARKUP, sample), ""])
    layout = {
        "columns": list(token_format.columns),
        "scheme": None,
        "glue": False,
        "documents": structures.detect_document_tags(markup),
        "recursive": structures.find_recursive_structures(markup),
        "converted": True,
    }
    chunks = split_at_boundaries(
        iter_utf8_chunks(file, options.encoding),
        _CHUNK_BYTES,
        _find_boundary,
        "This line has no space. Separate its tokens.",
    )
    lines = (_convert_chunk(data.decode(), token_format, is_wrapped) for _, data in chunks)
    return vertical.build_vertical_chunks(name, lines, layout)


def _find_boundary(data: bytes) -> int:
    """Return the offset before the last line break, or else after the last space, or 0."""
    return len(data[: max(data.rfind(b"\n"), 0)].rstrip()) or data.rfind(b" ") + 1


def _convert_chunk(text: str, token_format: TokenFormat, is_wrapped: bool) -> bytes:
    """Convert `text` to one line per token or structure tag, and a blank line at forced breaks."""
    chunk = pl.Series([text]).str.replace_all(_SENTENCE_NUMBER, "")
    chunk = chunk.str.replace_all(_MARKUP, " $0 ")
    if is_wrapped:
        chunk = chunk.str.replace_all(r"\n\s*\n", " <p/> ").str.replace_all("\n", " ")
    items = chunk.str.extract_all(rf"{_MARKUP}|\S+|\n").explode().drop_nulls().to_frame("item")
    item = pl.col("item")
    groups = item.str.extract_groups(token_format.pattern)
    word = pl.coalesce(groups.struct["word"], item).str.replace_all(r"\/", "/", literal=True)
    annotations = (groups.struct[name].fill_null("_") for name in token_format.columns[1:])
    line = (
        pl.when(item == "\n")
        .then(pl.lit(""))
        .when(item.str.contains(f"^{_MARKUP}$"))
        .then(item)
        .when(~item.str.contains(f"^{_DECORATION}$"))
        .then(pl.concat_str(word, *annotations, separator="\t"))
    )
    # Tokens repeat, so the patterns are applied once to each distinct token.
    lines = items.unique().with_columns(line=line + "\n")
    rows = items.join(lines, on="item", how="left", maintain_order="left")
    return str(rows["line"].str.join().item()).encode()
