"""Server warm-up: loads the numba kernels and builds corpus caches before requests need them."""

import gc
import io
import logging
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from app.admin.concordance_warmup import compile_concordance_kernels, warm_concordance_caches
from app.annotation.evidence import PairEvidenceQuery, get_pair_evidence
from app.collocations.collocates import CollocateQuery, find_collocates
from app.collocations.collocation_details import CollocationQuery, describe_collocation
from app.collocations.sketches import SketchQuery, build_sketch
from app.collocations.thesaurus import ThesaurusQuery, find_similar_words
from app.concordance.concordances import (
    ConcordanceQuery,
    LinesQuery,
    build_candidate_concordance,
    build_concordance,
)
from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.core.job_leases import to_transient_error
from app.corpora.catalog import list_corpora
from app.corpora.corpus_view import open_corpus
from app.corpora.imports.import_steps import run_import
from app.corpora.imports.uploads import ImportOptions, IncomingFile, start_import
from app.dictionaries.removed_sources import flag_entries
from app.index.derived_tables import MIN_LARGE_CORPUS_TOKENS
from app.nlp.tokens import UPOS
from app.ranker.corpus_features import prepare_feature_tables
from app.runtime.errors import NotFoundError, StaleRevisionError
from app.runtime.parallel import trim_malloc_heap
from app.runtime.settings import Settings
from app.runtime.tasks import TaskRunner
from app.wordlists.words import WordQuery, build_word_list

KERNEL_LOAD_SECONDS = 10
"""Kernels that take longer than this to load are being compiled."""
POLL_SECONDS = 3
MAX_PRECOMPUTED_TOKENS = 250_000_000
"""A larger corpus's thesaurus needs so much memory that it is built only on request."""

_SAMPLE_CORPUS = "sample"
_SAMPLE_CONLLU = b"""\
1\tMake\tmake\tVERB\t_\t_\t0\troot\t_\t_
2\tgood\tgood\tADJ\t_\t_\t3\tamod\t_\t_
3\tchoices\tchoice\tNOUN\t_\t_\t1\tobj\t_\t_
"""


def start_warmup(app_context: AppContext) -> Callable[[], None]:
    """Start the warm-up thread, and return a function that blocks until the kernels are loaded.

    That function returns at once if no corpus has a revision.
    """
    kernels_loaded = threading.Event()
    seen_revisions: set[str] = set()

    def run_warmup() -> None:
        if not kernels_loaded.is_set():
            with _suppress_and_log_errors():
                load_kernels(app_context.task_runner)
            # Otherwise each full collection would scan numba's objects and block all requests.
            gc.collect()
            gc.freeze()
            kernels_loaded.set()
        with _suppress_and_log_errors():
            warm_new_revisions(app_context, seen_revisions)
        trim_malloc_heap()

    app_context.task_runner.start_periodic_task(run_warmup, POLL_SECONDS)

    def wait_for_kernels() -> None:
        has_published_corpus = any(
            corpus.revision for corpus in list_corpora(app_context, OPERATOR).items
        )
        if has_published_corpus and not kernels_loaded.wait(KERNEL_LOAD_SECONDS):
            print("Compiling for this machine, once for each release.", file=sys.stderr, flush=True)
            kernels_loaded.wait()

    return wait_for_kernels


@contextmanager
def _suppress_and_log_errors() -> Iterator[None]:
    """Suppress exceptions, logging unexpected ones. The next request for the result retries."""
    try:
        yield
    except Exception as error:
        # A corpus may be changed or deleted while it is being prepared.
        if not (isinstance(error, StaleRevisionError | NotFoundError) or to_transient_error(error)):
            logging.getLogger(__name__).exception("Warm-up failed")


def load_kernels(task_runner: TaskRunner) -> None:
    """Load the numba kernels by querying a temporary sample corpus.

    A subprocess first compiles them into numba's cache, as the compiler never frees its memory.
    """
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), database_url=None)
        task_runner.process_pool.run_task(partial(_compile_kernels, settings))
        with closing(AppContext(settings)) as app_context:
            _query_sample_corpus(app_context, _SAMPLE_CORPUS)


def _compile_kernels(settings: Settings) -> None:
    """Import the sample corpus into the installation of `settings`, and query it."""
    with closing(AppContext(settings)) as app_context:
        files = [IncomingFile("sample.conllu", io.BytesIO(_SAMPLE_CONLLU))]
        job = start_import(
            app_context, OPERATOR, _SAMPLE_CORPUS, files, ImportOptions(language="en")
        )
        run_import(app_context, job.id, flag_entries)
        _query_sample_corpus(app_context, _SAMPLE_CORPUS)


def _query_sample_corpus(app_context: AppContext, corpus_name: str) -> None:
    """Run each kind of query on `corpus_name`, which holds `_SAMPLE_CONLLU`."""
    build_sketch(
        app_context, OPERATOR, corpus_name, SketchQuery(node="choice", examples=1, grouped=True)
    )
    build_concordance(app_context, OPERATOR, corpus_name, ConcordanceQuery(query="choice"))
    for context in ("dependency", "L5R5", "sentence"):
        find_collocates(
            app_context,
            OPERATOR,
            corpus_name,
            CollocateQuery(node="choice", context=context, measure="fisher"),
        )
        find_collocates(
            app_context,
            OPERATOR,
            corpus_name,
            CollocateQuery(node="choice", context=context, tidy=True),
        )
        build_candidate_concordance(
            app_context,
            OPERATOR,
            corpus_name,
            LinesQuery(node="choice", collocate="make", context=context),
        )
    describe_collocation(
        app_context, OPERATOR, corpus_name, CollocationQuery(node="choice", collocate="make")
    )
    for context in ("syntactic", "L5R5"):
        get_pair_evidence(
            app_context,
            OPERATOR,
            corpus_name,
            PairEvidenceQuery(node="choice", collocate="make", context=context),
        )
    find_similar_words(app_context, OPERATOR, corpus_name, ThesaurusQuery(node="choice"))
    compile_concordance_kernels(app_context, corpus_name)


def warm_new_revisions(app_context: AppContext, seen_revisions: set[str]) -> None:
    """Build the caches of each corpus whose revision is not in `seen_revisions`, and add it."""
    corpora = list_corpora(app_context, OPERATOR).items
    new_corpora = {
        summary.revision: summary
        for summary in corpora
        if summary.revision and summary.revision not in seen_revisions
    }
    seen_revisions.update(new_corpora)
    for warm_up in (_warm_search_caches, _warm_similarity_caches):
        for corpus in new_corpora.values():
            with _suppress_and_log_errors():
                warm_up(app_context, corpus.name)


def _warm_search_caches(app_context: AppContext, corpus_name: str) -> None:
    """Build the tables that a corpus's first sketch, concordance and word list need."""
    # Citation forms and examples read tables that are made from the whole lexicon.
    lemmas = open_corpus(app_context, OPERATOR, corpus_name).index.get_layer("lemma_pos")
    for term in (lemmas.upos == UPOS.index("NOUN")).nonzero()[0][100:101]:
        build_sketch(
            app_context, OPERATOR, corpus_name, SketchQuery(node=lemmas.texts[term], examples=1)
        )
    warm_concordance_caches(app_context, corpus_name)
    build_word_list(app_context, OPERATOR, corpus_name, WordQuery())


def _warm_similarity_caches(app_context: AppContext, corpus_name: str) -> None:
    """Precompute the thesaurus for the learned ranker, if the corpus is large and has relations."""
    index = open_corpus(app_context, OPERATOR, corpus_name).index
    # Without relations, a corpus has several times as many contexts.
    if (
        MIN_LARGE_CORPUS_TOKENS <= index.token_count <= MAX_PRECOMPUTED_TOKENS
        and index.links["syntactic"].labels
    ):
        prepare_feature_tables(index, "lemma_pos")
