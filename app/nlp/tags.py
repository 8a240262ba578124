"""Tagsets, which are declared in `tagsets/*.toml`: their detection and their mapping to UD."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import polars as pl

from app.nlp.tokens import SCHEMA

UNIVERSAL = "universal"

_DETECTION_TAG_COUNT = 300
_MIN_COVERAGE = 0.5
# A tagset that is not declared for the corpus's language needs stronger evidence.
_MIN_FOREIGN_COVERAGE, _MIN_FOREIGN_TAG_COUNT = 0.95, 12


class Tagset:
    """A parsed tagset file. docs/tagsets.md describes its keys."""

    def __init__(self, name: str, declaration: Mapping[str, Any]) -> None:
        flags = re.NOFLAG if declaration.get("case_sensitive") else re.IGNORECASE

        def compile_patterns(patterns: str) -> re.Pattern[str]:
            return re.compile("|".join(patterns.split()), flags)

        self.name = name
        self.title: str = declaration["title"]
        self.languages: list[str] = declaration.get("languages", [])
        self.priority: int = declaration.get("priority", 0)
        self._lemma_suffix: str | None = declaration.get("lemma_suffix")
        self._ignored = re.compile(declaration.get("ignore", ""), flags)
        self._upos, self._features = (
            {value: compile_patterns(tags) for value, tags in declaration.get(key, {}).items()}
            for key in ("upos", "features")
        )
        self._exceptions = [
            (compile_patterns(rule["tags"]), "|".join(rule["lemmas"].split()), rule["upos"])
            for rule in declaration.get("exceptions", [])
        ]
        self.get_upos = lru_cache(4096)(self._match_upos)
        self.get_features = lru_cache(4096)(self._match_features)

    def map_types(self, types: pl.DataFrame) -> pl.DataFrame:
        """Fill the null values of `upos` from `tag`, and in those rows the empty `feats`.

        `upos` stays null where the tagset has no mapping. `types` also needs the column `lemma`.
        """
        tags = types["tag"].unique().to_list()
        tag, lemma, is_missing = pl.col("tag"), pl.col("lemma"), pl.col("upos").is_null()
        if self._lemma_suffix:
            stripped = lemma.str.replace(f"^(.+?)(?:{self._lemma_suffix})", "${1}")
            types = types.with_columns(
                pl.when(is_missing & (lemma != pl.col("word"))).then(stripped).otherwise(lemma)
            )
        upos = tag.replace_strict(tags, list(map(self.get_upos, tags)), return_dtype=pl.String)
        for tag_pattern, lemma_pattern, exception in self._exceptions:
            matching_tags = [
                name for name in tags if tag_pattern.fullmatch(self._normalize_tag(name))
            ]
            applies = tag.is_in(matching_tags) & lemma.str.contains(f"(?i)^(?:{lemma_pattern})$")
            upos = pl.when(applies).then(pl.lit(exception)).otherwise(upos)
        columns = {"upos": pl.col("upos").fill_null(upos.cast(SCHEMA["upos"]))}
        if self._features:
            features = tag.replace_strict(
                tags, list(map(self.get_features, tags)), return_dtype=pl.String
            )
            needs_features = is_missing & (pl.col("feats") == "")
            columns["feats"] = pl.when(needs_features).then(features).otherwise("feats")
        return types.with_columns(**columns)

    def _normalize_tag(self, tag: str) -> str:
        return str(self._ignored.sub("", tag))

    def _match_upos(self, tag: str) -> str | None:
        tag = self._normalize_tag(tag)
        for upos, pattern in self._upos.items():
            if pattern.fullmatch(tag):
                return str(upos)
        return None if self.name == UNIVERSAL else load_tagsets()[UNIVERSAL].get_upos(tag)

    def _match_features(self, tag: str) -> str:
        tag = self._normalize_tag(tag)
        return "|".join(name for name, pattern in self._features.items() if pattern.fullmatch(tag))


@cache
def load_tagsets() -> dict[str, Tagset]:
    """Return the tagsets by name, in the order that breaks a tie in `detect_tagset`."""
    tagsets = [
        Tagset(path.name.removesuffix(".toml"), tomllib.loads(path.read_text("utf-8")))
        for path in files("app.nlp").joinpath("tagsets").iterdir()
        if path.name.endswith(".toml")
    ]
    tagsets.sort(key=lambda tagset: (tagset.name != UNIVERSAL, -tagset.priority, tagset.name))
    return {tagset.name: tagset for tagset in tagsets}


def detect_tagset(tag_counts: Mapping[str, int], language: str) -> Tagset | None:
    """Return the tagset that maps the most tokens, or None if none maps half of the tagged ones."""
    counts = dict(Counter(tag_counts).most_common(_DETECTION_TAG_COUNT))
    counts.pop("", None)
    token_count = sum(counts.values())
    detected, detected_count = None, 0
    for is_native in (True, False):
        for tagset in load_tagsets().values():
            if detected_count == token_count:
                return detected
            if is_native != (not tagset.languages or language in tagset.languages):
                continue
            mapped = [count for tag, count in counts.items() if tagset.get_upos(tag)]
            is_plausible = (
                sum(mapped) >= _MIN_COVERAGE * token_count
                if is_native
                else sum(mapped) >= _MIN_FOREIGN_COVERAGE * token_count
                and len(mapped) >= _MIN_FOREIGN_TAG_COUNT
            )
            if is_plausible and sum(mapped) > detected_count:
                detected, detected_count = tagset, sum(mapped)
        if detected and detected_count >= _MIN_FOREIGN_COVERAGE * token_count:
            break
    return detected


def select_tagset(tag_counts: Mapping[str, int], language: str) -> Tagset:
    """Return the detected tagset, or the universal one, which maps UPOS names and punctuation."""
    return detect_tagset(tag_counts, language) or load_tagsets()[UNIVERSAL]


def to_upos(tags: pl.Series, language: str, lemmas: pl.Series | None = None) -> pl.Series:
    """Map `tags` by their detected tagset. A tag with no mapping gives X."""
    types = tags.cast(pl.String).fill_null("").to_frame("tag")
    types = types.with_columns(
        lemma=pl.lit("") if lemmas is None else lemmas.cast(pl.String),
        word=pl.lit(""),
        feats=pl.lit(""),
        upos=pl.lit(None, SCHEMA["upos"]),
    )
    tagset = select_tagset(dict(types["tag"].value_counts().rows()), language)
    return tagset.map_types(types)["upos"].fill_null("X")
