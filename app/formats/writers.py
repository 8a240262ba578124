"""Token blocks as CoNLL-U and as vertical text, one block at a time."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from app.formats.annotated import INDEX_IN_SENTENCE, ROW_INDEX
from app.formats.blocks import AnnotatedBlock, DocumentStart
from app.formats.characters import normalize_field
from app.formats.structures import CONTINUATION_MARK, WRITTEN_COLUMN, format_document_tag
from app.nlp.tokens import SCHEMA

_COLUMNS = ("word", "lemma", "upos", "tag", "feats", WRITTEN_COLUMN, "id", "head", "deprel")
_IS_SENTENCE_END = pl.col("sentence_start").shift(-1, fill_value=True)
_WORD_ID = INDEX_IN_SENTENCE + 1
_HEAD = (
    pl.when(pl.col("head") != 0)
    .then((_WORD_ID + pl.col("head")).cast(pl.String))
    .when(pl.col("deprel") != "")
    .then(pl.lit("0"))
    .otherwise(pl.lit("_"))
)


def to_conllu(blocks: Iterable[AnnotatedBlock]) -> Iterator[bytes]:
    """Yield `blocks` as UTF-8 CoNLL-U, with `newdoc` and `meta::` comments for each document."""
    sentence_count = 0
    for block in blocks:
        rows = _build_output_rows(block, _format_document_comments).with_columns(
            sentence=pl.col("sentence_start").cum_sum().cast(pl.Int64) + sentence_count,
            token=pl.col("written").ne_missing("").cum_sum(),
        )
        sentence_count += int(rows["sentence_start"].sum())
        spaced_form = pl.coalesce("written", "word") + _emit_if(pl.col("space_after"), " ")
        text = spaced_form.str.join("").over("sentence").str.strip_chars_end(" ")
        size, space_after = pl.len().over("token"), pl.col("space_after").last().over("token")
        misc = pl.when(space_after).then(pl.lit("_")).otherwise(pl.lit("SpaceAfter=No"))
        is_in_range = pl.col("written").is_not_null()
        opens_range = pl.col("written").fill_null("") != ""
        range_id = pl.format("{}-{}", "id", pl.col("id") + size - 1)
        fields = (
            _fill_empty_field(name)
            for name in ("word", "lemma", "upos", "tag", "feats", "head", "deprel")
        )
        yield _render_rows(
            rows,
            pl.col("heading").fill_null(""),
            _emit_if(
                pl.col("sentence_start"),
                pl.format("# sent_id = {}\n# text = {}\n", "sentence", text),
            ),
            _emit_if(
                opens_range, pl.format("{}\t{}" + "\t_" * 7 + "\t{}\n", range_id, "written", misc)
            ),
            pl.concat_str(
                "id",
                *fields,
                pl.lit("_"),
                pl.when(is_in_range).then(pl.lit("_")).otherwise(misc),
                separator="\t",
            ),
            pl.lit("\n"),
            _emit_if(_IS_SENTENCE_END, "\n"),
        )


def _format_document_comments(document: DocumentStart) -> str:
    pairs = (
        (normalize_field(key).replace("=", "_"), normalize_field(value))
        for key, value in document.metadata.items()
    )
    metadata = "".join(f"# meta::{key} = {value}\n" for key, value in pairs)
    return f"# newdoc id = {normalize_field(document.name)}\n{metadata}"


def to_vertical(blocks: Iterable[AnnotatedBlock]) -> Iterator[bytes]:
    """Yield `blocks` as UTF-8 vertical text with `doc`, `s` and `g` tags, after a column header."""
    yield f"<!-- #vrt positional-attributes: {' '.join(_COLUMNS)} -->\n".encode()
    is_open = False
    for block in blocks:
        rows = _build_output_rows(
            block,
            lambda document: "</doc>\n" + format_document_tag(document.name, document.metadata),
        )
        rows = rows.with_columns(pl.col("written").replace("", CONTINUATION_MARK).fill_null(""))
        fields = (
            _fill_empty_field(name).str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])
            for name in _COLUMNS
        )
        data = _render_rows(
            rows,
            pl.col("heading").fill_null(""),
            _emit_if(pl.col("sentence_start"), "<s>\n"),
            pl.concat_str(fields, separator="\t") + "\n",
            _emit_if(~pl.col("space_after") & ~_IS_SENTENCE_END, "<g/>\n"),
            _emit_if(_IS_SENTENCE_END, "</s>\n"),
        )
        yield data if is_open else data.replace(b"</doc>\n", b"", 1)
        is_open |= bool(block.documents)
    if is_open:
        yield b"</doc>\n"


def _build_output_rows(
    block: AnnotatedBlock, format_header: Callable[[DocumentStart], str]
) -> pl.DataFrame:
    """Return tokens with 1-based `id` and `head`, and `heading` at each document's first row."""
    headers = {document.start: format_header(document) for document in block.documents}
    return block.tokens.cast(SCHEMA).with_columns(
        pl.col("word", "lemma", "written").str.replace_all(r"[\t\n\r]", " "),
        id=_WORD_ID,
        head=_HEAD,
        heading=ROW_INDEX.replace_strict(headers, default=None, return_dtype=pl.String),
    )


def _fill_empty_field(name: str) -> pl.Expr:
    """Return the column `name` as strings, with `_` for an empty value."""
    return pl.col(name).cast(pl.String).replace("", "_")


def _emit_if(condition: pl.Expr, text: pl.Expr | str) -> pl.Expr:
    """Return an expression that is `text` where `condition` holds, and "" elsewhere."""
    return (
        pl.when(condition)
        .then(pl.lit(text) if isinstance(text, str) else text)
        .otherwise(pl.lit(""))
    )


def _render_rows(rows: pl.DataFrame, *parts: pl.Expr) -> bytes:
    """Concatenate the string expressions `parts` over all `rows`, as UTF-8."""
    text: str = rows.select(pl.concat_str(parts).str.join("")).item()
    return text.encode()
