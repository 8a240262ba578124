"""A corpus as a file: the text that is counted, with its annotation and corrected lemmas."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.corpora.catalog import describe_corpus
from app.corpora.documents import read_document_sources
from app.corpora.revisions import iter_revision_blocks, read_corrections
from app.formats.blocks import AnnotatedBlock, DocumentStart
from app.formats.writers import to_conllu, to_vertical
from app.index.build import apply_lemma_corrections
from app.runtime.errors import ConflictError

ExportFormat = Literal["conllu", "vertical"]
SUFFIXES = {"conllu": "conllu", "vertical": "vrt"}


def export_corpus(
    app_context: AppContext, user: User, name: str, form: ExportFormat
) -> Iterator[bytes]:
    """Return the corpus `name` in the format `form`, as UTF-8 chunks of one block each."""
    require_permission(user, "curate")
    info = describe_corpus(app_context, user, name)
    if info.revision is None:
        raise ConflictError(f"The corpus {name!r} has no text to export.")
    token_blocks, corrections = (
        iter_revision_blocks(app_context, info.revision),
        read_corrections(app_context, info.id),
    )

    def iter_blocks() -> Iterator[AnnotatedBlock]:
        for block in token_blocks:
            documents = read_document_sources(app_context, list(block.documents.values()))
            yield AnnotatedBlock(
                replace(
                    block.tokens, types=apply_lemma_corrections(block.tokens.types, corrections)
                ),
                [
                    DocumentStart(
                        start, documents[document_id].name, documents[document_id].metadata
                    )
                    for start, document_id in block.documents.items()
                ],
            )

    return (to_conllu if form == "conllu" else to_vertical)(iter_blocks())
