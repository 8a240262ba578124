"""Accuracy of relations found in raw text or in tags, against those found in gold UD trees.

    python -m benchmarks.relations DATA [--half development]

DATA holds treebanks/en-gum.conllu.gz and the like. Each treebank is split into two halves in runs
of 50 sentences. Rules are developed on one half; the other, the default, is for reporting.
"""

import argparse
import gzip
import io
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import polars as pl
from platformdirs import user_cache_path

from app.formats.blocks import InvalidFileError, ReaderOptions
from app.formats.readers import annotate_chunks, split_corpus_file
from app.index.build import BATCH_TOKENS
from app.nlp.parser import parse_texts
from app.nlp.pipelines import ensure_pipeline
from app.nlp.relations.matcher import RELATIONS, Relation
from app.nlp.relations.matcher import find_relation_instances as find_all
from app.nlp.tags import to_upos

TREEBANKS = ("en-gum", "en-ewt", "de-gsd")
PIPELINES = {"en": "en_core_web_{}", "de": "de_core_news_{}"}
SIZES = ("sm", "md")
# These are measured without inferred links too, which leaves the parser's and conversion's share.
CORE_RELATIONS = ("object", "subject", "modifier", "pp_verb")
# An F1 score on fewer gold instances is unreliable, and is omitted.
MIN_GOLD_INSTANCES = 30
HALVES = ("development", "report")
SLOTS = ("head", "dependent")
SURFACE_FORM = pl.coalesce("written", "word")
SENTENCE_INDEX = pl.col("sentence_start").cum_sum() - 1


def read_half(path: Path, language: str, half: str) -> pl.DataFrame:
    """Return the tokens of one `half` of the treebank at `path`, alternating every 50 sentences."""
    options = ReaderOptions(language)
    chunks = split_corpus_file(path.name, io.BytesIO(gzip.decompress(path.read_bytes())), options)
    tables = []
    for block in annotate_chunks(list(chunks), options):
        if isinstance(block, InvalidFileError):
            raise block
        tables.append(block.tokens)
    return pl.concat(tables).filter(HALVES.index(half) == SENTENCE_INDEX // 50 % 2)


def to_sentence_texts(tokens: pl.DataFrame) -> list[str]:
    spaced = SURFACE_FORM + pl.when("space_after").then(pl.lit(" ")).otherwise(pl.lit(""))
    texts = tokens.group_by(SENTENCE_INDEX, maintain_order=True).agg(text=spaced.str.join())
    return [" ".join(text.split()) for text in texts["text"]]


def list_measured_relations() -> list[Relation]:
    """Return all relations, preceded by variants of `CORE_RELATIONS` without inferred links."""
    direct = [
        replace(
            RELATIONS[name],
            name=f"{name}, direct",
            patterns=tuple(replace(pattern, direct=True) for pattern in RELATIONS[name].patterns),
        )
        for name in CORE_RELATIONS
    ]
    return [*direct, *RELATIONS.values()]


def find_relation_instances(
    tokens: pl.DataFrame, language: str
) -> dict[str, set[tuple[int, int, str, bool]]]:
    """Return the (head, dependent, preposition, fused) tuples in `tokens`, by relation.

    Words are identified by their offset in non-space characters, so tokenizations may differ.
    """
    lengths = tokens.select(SURFACE_FORM.str.replace_all(r"\s", "").str.len_chars()).to_series()
    starts = lengths.cum_sum() - lengths
    links = find_all(tokens, list_measured_relations(), language)
    links = links.with_columns(starts.gather(links[slot]).alias(slot) for slot in SLOTS)
    by_relation = defaultdict(set)
    for name, *instance in links.select("relation", *SLOTS, "preposition", "fused").rows():
        by_relation[name].add(tuple(instance))
    return by_relation


def strip_to_tags(tokens: pl.DataFrame, language: str) -> pl.DataFrame:
    """Return `tokens` as read from a vertical file with only word, Penn or STTS tag, and lemma."""
    return tokens.with_columns(
        to_upos(tokens["tag"], language, tokens["lemma"]),
        feats=pl.lit(""),
        deprel=pl.lit(""),
        head=pl.lit(0, pl.Int16),
    )


def parse_gold_text(gold: pl.DataFrame, language: str, size: str) -> pl.DataFrame:
    """Return the tokens from parsing the text of `gold` with the spaCy pipeline of `size`."""
    name = PIPELINES[language].format(size)
    pipeline = ensure_pipeline(
        language, name, user_cache_path("firthian") / "pipelines", print_status
    )
    texts = to_sentence_texts(gold)
    parse_texts([texts[:20]], pipeline, language)
    start = time.process_time()
    (tokens,) = parse_texts([texts], pipeline, language)
    print_status(
        f"{name}: {len(tokens) / (time.process_time() - start):,.0f} tokens per CPU second"
    )
    return tokens


def measure_tokens_per_second(tokens: pl.DataFrame, language: str) -> float:
    """Return the speed of matching all relations on one index batch, in the best of five runs."""
    table = pl.concat([tokens] * (BATCH_TOKENS // len(tokens) + 1), rechunk=True)
    seconds = []
    for _ in range(5):
        start = time.process_time()
        find_all(table, RELATIONS, language)
        seconds.append(time.process_time() - start)
    return len(table) / min(seconds)


def print_status(message: str) -> None:
    print(message, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=HALVES, default="report")
    arguments = parser.parse_args()
    cells = defaultdict(list)
    for treebank in TREEBANKS:
        language = treebank[:2]
        path = arguments.data / "treebanks" / f"{treebank}.conllu.gz"
        gold = read_half(path, language, arguments.half)
        tagged, expected = strip_to_tags(gold, language), find_relation_instances(gold, language)
        sources = [*(parse_gold_text(gold, language, size) for size in SIZES), tagged]
        source_instances = [find_relation_instances(tokens, language) for tokens in sources]
        for name in (relation.name for relation in list_measured_relations()):
            gold_instances = expected[name]
            f1 = (
                2 * len(gold_instances & actual[name]) / (len(gold_instances) + len(actual[name]))
                for actual in source_instances
            )
            scores = (
                [f"{score:.3f}" for score in f1]
                if len(gold_instances) >= MIN_GOLD_INSTANCES
                else ["–"] * len(source_instances)
            )
            cells[name] += [f"{len(gold_instances):,}", *scores]
        for source, tokens in (("trees", gold), ("tags", tagged)):
            speed = measure_tokens_per_second(tokens, language)
            print_status(f"{treebank}, relations from {source}: {speed:,.0f} tokens per CPU second")
    columns = [column for treebank in TREEBANKS for column in (treebank, *SIZES, "tags")]
    print("| Relation |", " | ".join(columns), "|")
    print("|---|" + "--:|" * len(columns))
    for name, row in cells.items():
        print(f"| {name} |", " | ".join(row), "|")


if __name__ == "__main__":
    main()
