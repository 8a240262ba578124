"""CWB and Manatee, for the benchmarks that compare with them.

CWB is found by `cqp` on PATH, and Manatee by `encodevert` on PATH and the module `manatee` on
PYTHONPATH. Each gets its fastest set-up: CWB an uncompressed index and one long-lived `cqp -c`,
Manatee the MD_MI attribute type and its Python bindings, in this process.
"""

import importlib
import importlib.util
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
import psutil

from app.index.corpus import CorpusIndex
from app.index.cql.conditions import resolve_attribute
from app.stats.ranking import select_n_best

COLUMNS = ("word", "lemma", "upos", "tag", "deprel")
CHUNK_TOKENS = 1_000_000


def write_vertical(index: CorpusIndex, path: Path) -> None:
    """Write `index`'s tokens to `path` as a vertical file, so that all engines share a corpus."""
    with path.open("wb") as file:
        for positions in iter_position_chunks(index.token_count):
            write_tokens(file, index, positions, read_token_columns(index, positions, COLUMNS))


def iter_position_chunks(token_count: int) -> Iterator[np.ndarray]:
    """Yield the positions from 0 to `token_count` − 1 in arrays of at most `CHUNK_TOKENS`."""
    for first in range(0, token_count, CHUNK_TOKENS):
        yield np.arange(first, min(first + CHUNK_TOKENS, token_count), dtype=np.int32)


def read_token_columns(
    index: CorpusIndex, positions: np.ndarray, columns: Iterable[str]
) -> pl.DataFrame:
    """Return the attributes `columns` of the tokens at `positions`, with `_` for an empty value."""
    attributes = {name: resolve_attribute(index, name) for name in columns}
    return pl.DataFrame(
        {
            name: attribute.series.replace("", "_").gather(attribute.get_terms(positions))
            for name, attribute in attributes.items()
        }
    )


def write_tokens(
    file: BinaryIO,
    index: CorpusIndex,
    positions: np.ndarray,
    tokens: pl.DataFrame,
    document_tags: pl.Series | None = None,
) -> None:
    """Write `tokens` as vertical lines, with `index`'s `<doc>` and `<s>` tags at `positions`."""
    documents, sentences = (
        [pl.lit(pl.Series(edge == positions)) for edge in spans.get_bounds(positions)]
        for spans in (index.document_spans, index.sentence_spans)
    )
    document_tag = (
        "<doc>\n"
        if document_tags is None
        else document_tags.gather(index.locate_documents(positions))
    )
    line = pl.concat_str(
        pl.when(documents[0]).then(pl.lit(document_tag)),
        pl.when(sentences[0]).then(pl.lit("<s>\n")),
        pl.concat_str(pl.all(), separator="\t"),
        pl.when(sentences[1]).then(pl.lit("\n</s>")),
        pl.when(documents[1]).then(pl.lit("\n</doc>")),
        ignore_nulls=True,
    )
    tokens.select(line).write_csv(file, include_header=False, quote_style="never")


def _run_command(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, capture_output=True).stdout


class Stopwatch:
    """Wall time or, for a busy Linux machine, the CPU time of this process and its children."""

    def __init__(self, *, cpu: bool) -> None:
        processes = [psutil.Process(), *psutil.Process().children()]
        # This is how Linux numbers a process's CPU clock.
        self._clocks = (
            [~process.pid << 3 | 2 for process in processes] if cpu else [time.CLOCK_MONOTONIC]
        )

    def __call__(self, task: Callable[[], object]) -> float:
        """Run `task` 2 to 15 times, and return the seconds of the fastest run."""
        times: list[float] = []
        while len(times) < (2 if sum(times) > 0.5 else 3) or (len(times) < 15 and sum(times) < 0.1):
            start_time = sum(map(time.clock_gettime, self._clocks))
            task()
            times.append(sum(map(time.clock_gettime, self._clocks)) - start_time)
        return min(times)


class Cqp:
    name = "CQP"

    @staticmethod
    def is_installed() -> bool:
        return all(map(shutil.which, ("cqp", "cwb-encode", "cwb-makeall")))

    @staticmethod
    def encode_corpus(
        vertical: Path,
        directory: Path,
        columns: tuple[str, ...] = COLUMNS,
        fields: tuple[str, ...] = (),
    ) -> None:
        """Index `vertical` in `directory`, with token `columns` and document `fields`."""
        (directory / "data").mkdir(parents=True)
        (directory / "registry").mkdir()
        attributes = [part for name in columns[1:] for part in ("-P", name)]
        document = "+".join(("doc:0", *fields)) if fields else "doc"
        _run_command(
            "cwb-encode",
            "-c",
            "utf8",
            "-d",
            directory / "data",
            "-f",
            vertical,
            "-R",
            directory / "registry" / "corpus",
            *attributes,
            "-S",
            document,
            "-S",
            "s",
        )
        _run_command("cwb-makeall", "-r", directory / "registry", "-M", "2000", "CORPUS")

    def __init__(self, directory: Path) -> None:
        self._registry = directory / "registry"
        self._process = subprocess.Popen(
            ["cqp", "-c", "-r", self._registry],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self._process.stdout.readline()
        self.run_commands("CORPUS; set PrettyPrint off; set Context 10 words")

    def run_commands(self, commands: str) -> list[str]:
        """Send `commands` to CQP and return its output lines. A CQP error raises `RuntimeError`."""
        self._process.stdin.write(f"{commands};\n.EOL.;\n")
        self._process.stdin.flush()
        lines = []
        while (line := self._process.stdout.readline()) != "-::-EOL-::-\n":
            if not line:
                raise EOFError(f"CQP exited during {commands!r}: {lines}")
            lines.append(line.rstrip("\n"))
        if lines and lines[0].startswith(("CQP Error", "PARSE ERROR", "CL: ")):
            raise RuntimeError(f"CQP refused {commands!r}: {' '.join(lines[:2])}")
        return lines

    def count_hits(self, query: str) -> int:
        return int(self.run_commands(f"Hits = {query}; size Hits")[-1])

    def get_sorted_page(self, query: str, side: str, depth: int, line_count: int) -> list[str]:
        """Return the first `line_count` lines of `query`, sorted by `depth` words on `side`."""
        span = {
            "left": f"match[-1] .. match[-{depth}]",
            "right": f"matchend[1] .. matchend[{depth}]",
        }
        return self.run_commands(
            f"Hits = {query}; sort Hits by word on {span[side]}; cat Hits 0 {line_count - 1}"
        )

    @cached_property
    def lemma_frequencies(self) -> dict[str, int]:
        output = _run_command("cwb-lexdecode", "-r", self._registry, "-f", "-P", "lemma", "CORPUS")
        rows = (line.split("\t") for line in output.decode().split("\n") if line)
        return {lemma: int(frequency) for frequency, lemma in rows}

    def rank_collocates(self, lemma: str, span: int, limit: int, *, grouped: bool) -> list[str]:
        """Return the `limit` best collocates of `lemma` within `span` tokens, by logDice.

        CQP has no such command: it counts each offset if `grouped`, and otherwise lists the
        windows.
        """
        hit_count = self.count_hits(f'[lemma="{lemma}"]')
        if grouped:
            offsets = (offset for offset in range(-span, span + 1) if offset)
            counts = defaultdict(int)
            for line in self.run_commands(
                "; ".join(f"group Hits match[{offset}] lemma" for offset in offsets)
            ):
                word, _, frequency = line.rpartition("\t")
                counts[word] += int(frequency)
        else:
            sides = f"match[-{span}] .. match[-1] lemma, match[1] .. match[{span}] lemma"
            counts = Counter(" ".join(self.run_commands(f"tabulate Hits {sides}")).split())
        f2 = np.array([self.lemma_frequencies.get(word, 10**9) for word in counts])
        dice = np.fromiter(counts.values(), int) / (hit_count + f2)
        words = list(counts)
        return [words[row] for row in select_n_best(np.log2(dice), limit)]

    def close(self) -> None:
        self._process.communicate("exit;\n")


class Manatee:
    name = "Manatee"

    @staticmethod
    def is_installed() -> bool:
        return bool(shutil.which("encodevert") and importlib.util.find_spec("manatee"))

    @staticmethod
    def encode_corpus(
        vertical: Path,
        directory: Path,
        columns: tuple[str, ...] = COLUMNS,
        fields: tuple[str, ...] = (),
    ) -> None:
        """Index `vertical` in `directory`, with token `columns` and document `fields`."""
        (directory / "data").mkdir(parents=True)
        settings = [f'PATH "{directory / "data"}/"', f'VERTICAL "{vertical}"', 'ENCODING "UTF-8"']
        settings += [f'ATTRIBUTE {name} {{\n    TYPE "MD_MI"\n}}' for name in columns]
        settings += ["STRUCTURE doc {", *(f"    ATTRIBUTE {name}" for name in fields), "}"]
        (directory / "corpus").write_text("\n".join([*settings, "STRUCTURE s", ""]))
        _run_command("encodevert", "-c", directory / "corpus")

    def __init__(self, directory: Path) -> None:
        self.module = importlib.import_module("manatee")
        self.module.setEncoding("UTF-8")
        self.corpus = self.module.Corpus(str(directory / "corpus"))

    def run_query(self, query: str):
        hits = self.module.Concordance(self.corpus, query, 0, -1)
        hits.sync()
        return hits

    def count_hits(self, query: str) -> int:
        return self.run_query(query).size()

    def count_standard_matches(self, query: str) -> int:
        """Count hits by CQP's standard strategy: the shortest span per start, and one per end."""
        hits, ends = self.run_query(query), {}
        for row in range(hits.size()):
            start, end = hits.beg_at(row), hits.end_at(row)
            ends[start] = min(end, ends.get(start, end))
        return len(set(ends.values()))

    def get_sorted_page(self, query: str, side: str, depth: int, line_count: int) -> list[tuple]:
        """Return the first `line_count` lines of `query`, sorted by `depth` words on `side`."""
        hits = self.run_query(query)
        hits.sort("word/ " + {"left": f"-1<0~-{depth}<0", "right": f"1>0~{depth}>0"}[side])
        kwic = self.module.KWICLines(
            self.corpus, hits.RS(True, 0, line_count), "-10", "10", "word", "word", "", "#"
        )
        page = []
        while kwic.nextline():
            page.append((kwic.get_left(), kwic.get_kwic(), kwic.get_right()))
        return page

    def rank_collocates(self, lemma: str, span: int, limit: int) -> list[str]:
        """Return the `limit` best collocates of `lemma` within `span` tokens, by logDice."""
        hits = self.run_query(f'[lemma="{lemma}"]')
        items, words = self.module.CollocItems(hits, "lemma", "d", 1, 1, -span, span, limit), []
        while not items.eos():
            words.append(items.get_item())
            items.next()
        return words

    def close(self) -> None:
        del self.corpus


def iter_installed_peers() -> Iterator[type[Cqp | Manatee]]:
    for peer in (Cqp, Manatee):
        if peer.is_installed():
            yield peer
        else:
            print(f"{peer.name} is not installed, and is left out.", file=sys.stderr)


def open_peers(index: CorpusIndex, directory: Path) -> list[Cqp | Manatee]:
    """Return the installed peers, first encoding `index` under `directory` where it is missing."""
    directory = directory.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    vertical, peers = directory / "corpus.vrt", []
    for peer in iter_installed_peers():
        peer_directory = directory / peer.name.lower()
        if not (peer_directory / "done").exists():
            if not vertical.exists():
                write_vertical(index, vertical.with_suffix(".part"))
                vertical.with_suffix(".part").rename(vertical)
            shutil.rmtree(peer_directory, ignore_errors=True)
            peer.encode_corpus(vertical, peer_directory)
            (peer_directory / "done").touch()
        peers.append(peer(peer_directory))
    return peers
