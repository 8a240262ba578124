"""Maps the lemmas that entries store to those under which a corpus counts them now."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from app.core.access import User
from app.core.app_context import AppContext
from app.corpora.catalog import describe_corpus
from app.corpora.corpus_view import CorpusView
from app.corpora.revisions import read_corrections
from app.dictionaries.content import CollocationKey, DictionaryEntry
from app.dictionaries.projects import DictionaryInfo
from app.index.layers import Layer
from app.nlp.tokens import UPOS
from app.nlp.typography import normalize_lemma


@dataclass(frozen=True)
class LemmaResolver:
    """Entries are never rewritten, so undoing a lemma correction needs no change to them."""

    corrections: Mapping[tuple[str, str], str] = field(default_factory=dict)
    layer: Layer | None = None

    @classmethod
    def from_corpus(cls, corpus: CorpusView) -> Self:
        corrections = read_corrections(corpus.app_context, corpus.info.id)
        return cls(corrections, corpus.index.full_corpus.get_layer("lemma_pos"))

    def resolve_lemma(self, lemma: str, pos: str | None) -> str:
        """Return the corrected form of `lemma`, or `lemma` if it has no correction."""
        return self.corrections.get((lemma, pos or ""), lemma)

    def resolve_key(self, key: CollocationKey) -> CollocationKey:
        """Return `key` with corrections applied to its collocate and preposition."""
        return key._replace(
            collocate=self.resolve_lemma(key.collocate, key.pos),
            preposition=key.preposition and self.resolve_lemma(key.preposition, "ADP"),
        )

    def resolve_headword(self, headword: str, pos: str | None) -> str:
        """Return the lemma under which the corpus counts `headword`.

        A headword added before the corpus contained it may lack `pos`, or differ in letter case
        or typography.
        """
        lemma = self.resolve_lemma(headword, pos)
        if (layer := self.layer) is None:
            return lemma
        terms = layer.find_folded(lemma).tolist()
        spellings = [layer.texts[term] for term in terms if pos in (None, UPOS[layer.upos[term]])]
        if lemma in spellings:
            return lemma
        alternatives = [] if pos else [self.corrections.get((lemma, tag)) for tag in UPOS]
        fold_case = layer.folding.fold_case
        key = fold_case(normalize_lemma(lemma))
        alternatives += [text for text in spellings if fold_case(normalize_lemma(text)) == key]
        return next(filter(None, alternatives), lemma)

    def list_aliases(self, lemmas: Collection[str]) -> set[str]:
        """Return `lemmas`, with either apostrophe, and every lemma that is corrected to one."""
        targets = {*lemmas, *map(normalize_lemma, lemmas)}
        targets |= {lemma.replace("'", "’") for lemma in targets}
        return targets | {old for (old, _), new in self.corrections.items() if new in targets}


def resolve_sketch_node(
    app_context: AppContext, user: User, dictionary: DictionaryInfo, entry: DictionaryEntry
) -> str:
    """Return the entry's corrected headword. No index is opened, so the editor never blocks."""
    corpus_id = (
        describe_corpus(app_context, user, dictionary.corpus).id if dictionary.corpus else None
    )
    resolver = LemmaResolver(read_corrections(app_context, corpus_id))
    return resolver.resolve_lemma(entry.headword, entry.pos)
