"""Speed of parsing raw text on one core, and its agreement with the stock spaCy pipeline.

    python -m benchmarks.parsing en PATH... [--pipeline en_core_web_md] [--words N] [--seed N]

Each PATH is a text file or a directory of .txt files. Every run starts from a freshly loaded
pipeline with empty caches, and is timed in CPU seconds without the loading. Stock spaCy gets the
batch size that was fastest on the first tenth of the sample. A token differs if its form, lemma,
tags, features, head, label, sentence start or spacing does, before the conversion to UD.
"""

import argparse
import io
import random
import sys
import time
from pathlib import Path

import numpy as np
import spacy
from thinc.api import NumpyOps, set_current_ops
from threadpoolctl import threadpool_limits

from app.formats import plain_text
from app.formats.blocks import ReaderOptions
from app.formats.readers import split_corpus_file
from app.nlp import parser
from app.nlp.pipelines import ensure_pipeline
from app.runtime.settings import Settings

BATCH_SIZES = (4, 16, 64, 256)
EXCERPT_CHARACTERS = 30_000


def sample_excerpts(
    paths: list[Path], language: str, word_count: int, seed: int
) -> list[list[str]]:
    """Return about `word_count` words of excerpts, as passages, from random offsets in `paths`."""
    files = sorted(f for path in paths for f in (path.rglob("*.txt") if path.is_dir() else [path]))
    rng = random.Random(seed)
    excerpts = []
    for file in rng.sample(files, len(files)):
        text = file.read_text()
        start = rng.randint(0, max(0, len(text) - EXCERPT_CHARACTERS))
        if not (data := text[start : start + EXCERPT_CHARACTERS].strip().encode()):
            continue
        for chunk in split_corpus_file(
            file.name, io.BytesIO(data), ReaderOptions(language=language)
        ):
            for excerpt in plain_text.iter_passages(chunk, language):
                excerpts.append(excerpt)
                word_count -= count_words(excerpt)
        if word_count <= 0:
            break
    return excerpts


def count_words(passages: list[str]) -> int:
    return sum(len(passage.split()) for passage in passages)


def run_stock_spacy(pipeline_name: str, exclude: list[str], passages: list[str], batch_size: int):
    """Return the CPU seconds and the token attribute array of unmodified spaCy on `passages`."""
    nlp = spacy.load(pipeline_name, exclude=exclude)
    start = time.process_time()
    arrays = [doc.to_array(parser.ATTRIBUTES) for doc in nlp.pipe(passages, batch_size=batch_size)]
    return time.process_time() - start, np.concatenate(arrays)


def run_tuned_stock_spacy(pipeline_name: str, exclude: list[str], passages: list[str]):
    """Call `run_stock_spacy` with the fastest batch size on the first tenth of `passages`."""
    tuning_passages = passages[: len(passages) // 10 + 1]
    batch_size = min(
        BATCH_SIZES,
        key=lambda batch_size: run_stock_spacy(pipeline_name, exclude, tuning_passages, batch_size)[
            0
        ],
    )
    print(f"Stock spaCy, excluding {exclude}: batches of {batch_size} passages", file=sys.stderr)
    return run_stock_spacy(pipeline_name, exclude, passages, batch_size)


def run_annotation(pipeline_name: str, passages: list[str]):
    """Return the CPU seconds and the token attribute array of Firthian's pipeline on `passages`."""
    pipeline = parser.SpacyPipeline(pipeline_name)
    start = time.process_time()
    array, _ = pipeline.annotate_passages(passages)
    return time.process_time() - start, array


def run_parse(pipeline_name: str, language: str, excerpts: list[list[str]]):
    """Return the CPU seconds to parse `excerpts` and convert them to UD, and None for the array."""
    parser.load_pipeline.cache_clear()
    parser.load_pipeline(pipeline_name)
    start = time.process_time()
    parser.parse_texts(excerpts, pipeline_name, language)
    return time.process_time() - start, None


def format_difference_count(expected: np.ndarray, actual: np.ndarray | None) -> str:
    """Return a table cell with the number of rows in which `actual` differs from `expected`."""
    if actual is None:
        return ""
    if actual.shape != expected.shape:
        return f"{len(actual):,} tokens, not {len(expected):,}"
    return f"{(actual != expected).any(axis=1).sum():,} of {len(expected):,}"


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    argument_parser.add_argument("language")
    argument_parser.add_argument("paths", type=Path, nargs="+")
    argument_parser.add_argument("--pipeline")
    argument_parser.add_argument("--words", type=int, default=100_000)
    argument_parser.add_argument("--seed", type=int, default=0)
    argument_parser.add_argument(
        "--no-blis", action="store_true", help="Multiply with numpy's BLAS."
    )
    arguments = argument_parser.parse_args()
    if arguments.no_blis:
        set_current_ops(NumpyOps(use_blis=False))
    language = arguments.language
    pipeline_name = ensure_pipeline(language, arguments.pipeline, Settings().pipelines, print)
    if not (
        excerpts := sample_excerpts(arguments.paths, language, arguments.words, arguments.seed)
    ):
        argument_parser.error("The paths hold no text.")
    passages = [passage for excerpt in excerpts for passage in excerpt]
    word_count = count_words(passages)

    threadpool_limits(1)
    # Compile or load the kernels.
    parser.parse_texts([passages[:5]], pipeline_name, language)
    runs = {
        "Stock spaCy": run_tuned_stock_spacy(pipeline_name, [], passages),
        "Stock spaCy without NER": run_tuned_stock_spacy(pipeline_name, ["ner"], passages),
        "Firthian, annotation alone": run_annotation(pipeline_name, passages),
        "Firthian, with conversion to UD": run_parse(pipeline_name, language, excerpts),
    }
    (stock_seconds, expected), (without_ner_seconds, _), *_ = runs.values()
    print(f"{Path(pipeline_name).name}, {word_count:,} words, seed {arguments.seed}\n")
    print("| Run | Words/s | To stock | To stock without NER | Differing tokens |")
    print("|---|--:|--:|--:|--:|")
    for run, (seconds, array) in runs.items():
        print(
            f"| {run} | {word_count / seconds:,.0f} | {stock_seconds / seconds:.1f}x "
            f"| {without_ner_seconds / seconds:.1f}x | {format_difference_count(expected, array)} |"
        )


if __name__ == "__main__":
    main()
