"""CPU time to read a file, short of parsing and storing it: python -m benchmarks.reading FILE"""

import sys
import time
from pathlib import Path

from app.formats.blocks import InvalidFileError, ReaderOptions
from app.formats.plain_text import iter_passages
from app.formats.readers import annotate_chunks, split_corpus_file


def time_file_reading(path: Path) -> str:
    """Return a line with the size of `path` and the CPU seconds to split it and read its chunks."""
    options = ReaderOptions("en")
    word_count, annotate_seconds, start = 0, 0.0, time.process_time()
    with path.open("rb") as file:
        for chunk in split_corpus_file(path.name, file, options):
            chunk_start = time.process_time()
            if chunk.format == "text":
                word_count += sum(
                    len(passage.split()) for text in iter_passages(chunk, "en") for passage in text
                )
            elif isinstance(block := annotate_chunks([chunk], options)[0], InvalidFileError):
                raise block
            else:
                word_count += len(block.tokens)
            annotate_seconds += time.process_time() - chunk_start
    split_seconds = time.process_time() - start - annotate_seconds
    return (
        f"{word_count:,} tokens or words: {split_seconds:.2f} s to split, "
        f"{annotate_seconds:.2f} s to read chunks"
    )


if __name__ == "__main__":
    for run in ("cold", "warm"):
        print(f"{run}: {time_file_reading(Path(sys.argv[1]))}")
