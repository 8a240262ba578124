"""Tags with their frequency, mapping and example words, for previews and the Tags page."""

from collections.abc import Collection, Mapping

import polars as pl
from pydantic import Field

from app.core.results import ResultModel
from app.nlp.packing import PackedTokens
from app.nlp.tags import detect_tagset

_EXAMPLE_COUNT = 3


class TagSummary(ResultModel):
    tag: str
    upos: str | None = Field(description="The part of speech. Null if the tag has no mapping.")
    tokens: int
    custom: bool = Field(description="Whether the corpus's mapping table has the tag.")
    examples: list[str]


def count_tagged_words(packed: PackedTokens) -> pl.DataFrame:
    """Return the token counts of `packed` in the columns `tag`, `upos`, `word` and `tokens`."""
    return (
        pl.DataFrame([packed["tag"], packed["upos"].cast(pl.String), packed["word"]])
        .group_by(pl.all())
        .agg(tokens=pl.len().cast(pl.Int64))
    )


def summarize_tags(
    counts: pl.DataFrame, language: str, mapping: Mapping[str, str], unmapped_tags: Collection[str]
) -> tuple[str | None, list[TagSummary]]:
    """Return the detected tagset's title, and the tags by descending frequency.

    A row of `counts` with a null `word` adds to the frequency but gives no example.
    """
    counts = counts.filter(pl.col("tag") != "")
    examples = (
        counts.drop_nulls("word")
        .sort("tokens", "word", descending=[True, False])
        .group_by("tag")
        .agg(pl.col("word").unique(maintain_order=True).head(_EXAMPLE_COUNT))
    )
    tags = (
        counts.group_by("tag", "upos")
        .agg(pl.col("tokens").sum())
        .sort("tokens", "upos", descending=[True, False])
        .group_by("tag")
        .agg("upos", pl.col("tokens").sum())
        .join(examples, "tag", "left")
        .sort("tokens", "tag", descending=[True, False])
    )
    tagset = detect_tagset(dict(tags.select("tag", "tokens").rows()), language)
    summaries = []
    for tag, upos_values, token_count, words in tags.rows():
        # The tagset's value goes before a commoner exception, as VERB before AUX for Penn's VBZ.
        declared = tagset.get_upos(tag) if tagset else None
        upos = declared if declared in upos_values else upos_values[0]
        summaries.append(
            TagSummary(
                tag=tag,
                upos=mapping.get(tag, None if tag in unmapped_tags else upos),
                tokens=token_count,
                custom=tag in mapping,
                examples=words or [],
            )
        )
    return tagset.title if tagset else None, summaries
