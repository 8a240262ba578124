"""Builds and imports test corpora, and runs jobs in the calling thread instead of a worker."""

import io
import threading

from app.core import jobs
from app.core.access import OPERATOR
from app.corpora.imports import import_steps
from app.corpora.imports.uploads import ImportOptions, IncomingFile, start_import
from app.dictionaries.removed_sources import flag_entries
from app.runtime.errors import FirthianError
from app.worker.runners import run_job

_JOB_LOCK = threading.RLock()


def build_conllu(snippet):
    """Return CoNLL-U for `word lemma UPOS head deprel` lines, keeping comments and blank lines."""
    lines, token_id = [], 0
    for line in map(str.strip, snippet.strip().splitlines()):
        if not line or line.startswith("# "):
            lines.append(line)
            token_id = 0
            continue
        token_id += 1
        word, lemma, upos, head, deprel = line.split()
        lines.append(f"{token_id}\t{word}\t{lemma}\t{upos}\t_\t_\t{head}\t{deprel}\t_\t_")
    return "\n".join(lines) + "\n\n"


def build_verb_object(verb, noun, repeat_count=1):
    """Return the parsed sentence "We `verb` a `noun` ." as CoNLL-U, `repeat_count` times."""
    sentence = f"""
        We we PRON 2 nsubj
        {verb} {verb} VERB 0 root
        a a DET 4 det
        {noun} {noun} NOUN 2 obj
        . . PUNCT 2 punct
    """
    return build_conllu(sentence) * repeat_count


def run_jobs(app_context):
    """Run all runnable jobs in the calling thread. A `FirthianError` marks its job as failed.

    Calls are serialised, so that a test and the job thread of `open_page` never run the same job.
    """
    with _JOB_LOCK:
        while runnable_jobs := jobs.list_runnable_jobs(app_context):
            job = runnable_jobs[0]
            try:
                if job.kind == "import":
                    import_steps.run_import(app_context, job.id, flag_entries)
                else:
                    run_job(app_context, job.id)
            except FirthianError as error:
                jobs.finish_job(app_context, job.id, str(error))


def load_corpus(app_context, corpus, files, language="en", **options):
    """Import `files` into `corpus`, run all jobs, and return the import job's description.

    `files` is CoNLL-U text, a path, or a mapping of file names to text or bytes.
    """
    if isinstance(files, str):
        files = {"text.conllu": files}
    elif not isinstance(files, dict):
        files = {files.name: files.read_bytes()}
    incoming_files = [
        IncomingFile(name, io.BytesIO(data.encode() if isinstance(data, str) else data))
        for name, data in files.items()
    ]
    import_options = ImportOptions(language=language, **options)
    job = start_import(app_context, OPERATOR, corpus, incoming_files, import_options)
    run_jobs(app_context)
    return jobs.describe_job(app_context, OPERATOR, job.id)
