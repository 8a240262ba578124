from itertools import pairwise

import numpy as np
import polars as pl
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from app.index import excluded_sentences
from app.index.build import IndexInputBlock
from app.index.excluded_sentences import (
    MIN_LONG_SENTENCE_WORDS,
    BlockScan,
    drop_empty_blocks,
    exclude_ranges,
    find_excluded_ranges,
)
from app.nlp.packing import PackedTokens
from app.nlp.tokens import SCHEMA
from tests.corpora.counts import fetch_object_counts
from tests.corpus_builders import build_conllu, build_verb_object, load_corpus, run_jobs

SENTENCES = ["thank you", "thank you !", "you thank", "!", "a b c d e f g", "a b c d e f g h"]
SENTENCES += ["h g f e d c b a", "a b c d ! e f g h"]


def split_words(sentence):
    """Return the tokens of `sentence` without punctuation."""
    return tuple(word for word in sentence.split() if word != "!")


def deduplicate_naively(documents, removed_ids):
    """Return the sentences that remain after deduplication, by document id (reference version)."""
    seen_sentences, seen_documents, retained_by_document = set(), set(), {}
    for id, sentences in enumerate(documents):
        if id in removed_ids:
            continue
        duplicate_flags = []
        for sentence in map(split_words, sentences):
            duplicate_flags.append(sentence in seen_sentences and bool(sentence))
            seen_sentences.add(sentence)
        document_words = tuple(filter(None, map(split_words, sentences)))
        word_count = sum(map(len, document_words))
        long_duplicate_flags = [
            is_duplicate and len(split_words(text)) >= MIN_LONG_SENTENCE_WORDS
            for text, is_duplicate in zip(sentences, duplicate_flags, strict=True)
        ]
        copied_word_count = sum(
            len(split_words(text))
            for text, is_long_duplicate in zip(sentences, long_duplicate_flags, strict=True)
            if is_long_duplicate
        )
        is_copy = copied_word_count > word_count / 2 or (
            document_words in seen_documents and word_count >= MIN_LONG_SENTENCE_WORDS
        )
        seen_documents.add(document_words)
        retained_sentences = [
            text
            for text, is_duplicate, is_long_duplicate in zip(
                sentences, duplicate_flags, long_duplicate_flags, strict=True
            )
            if not (is_long_duplicate or (is_duplicate and is_copy))
        ]
        if any(map(split_words, retained_sentences)) or not word_count:
            retained_by_document[id] = retained_sentences
    return retained_by_document


def iter_token_blocks(documents, split_points):
    """Yield `documents` as token blocks, split at the sentence indices `split_points`."""
    sentences = [
        (id, sentence_index, s)
        for id, document in enumerate(documents)
        for sentence_index, s in enumerate(document)
    ]
    for first, stop in pairwise(
        sorted({0, len(sentences), *(c % len(sentences) for c in split_points)})
    ):
        rows, starts = [], {}
        for id, sentence_index, sentence in sentences[first:stop]:
            if sentence_index == 0:
                starts[len(rows)] = id
            rows += [
                (w, "PUNCT" if w == "!" else "X", i == 0) for i, w in enumerate(sentence.split())
            ]
        table = pl.DataFrame(rows, ["word", "upos", "sentence_start"], orient="row")
        table = pl.concat([SCHEMA.to_frame(), table.cast({"upos": SCHEMA["upos"]})], how="diagonal")
        yield IndexInputBlock(PackedTokens.from_table(table), starts)


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=5), min_size=1, max_size=5),
    st.lists(st.integers(0, 4), max_size=2),
    st.lists(st.integers(0, 40), max_size=5),
    st.sets(st.integers(0, 6), max_size=2),
    st.sampled_from([2, 1000]),
)
def test_excluded_sentences_equal_the_naive_implementation(
    documents, copies, split_points, removed_ids, sort_batch_size
):
    documents = documents + [documents[index % len(documents)] for index in copies]
    blocks = list(iter_token_blocks(documents, split_points))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(excluded_sentences, "_HASHES_PER_PARTITION", sort_batch_size)
        scans = (BlockScan(id, block, True) for id, block in enumerate(blocks))
        runs, excluded_counts = find_excluded_ranges(scans, np.array(list(removed_ids), int))
    retained_by_document = {}
    for block in drop_empty_blocks(
        exclude_ranges(b, runs.filter(block=id)) for id, b in enumerate(blocks)
    ):
        for row, (word, starts) in enumerate(
            block.tokens.to_table()["word", "sentence_start"].rows()
        ):
            if row in block.documents:
                sentences = retained_by_document[block.documents[row]] = []
            sentences.append(word if starts else f"{sentences.pop()} {word}")
    assert retained_by_document == deduplicate_naively(documents, removed_ids)
    present = {id: document for id, document in enumerate(documents) if id not in removed_ids}
    assert excluded_counts["documents"] == len(present) - len(retained_by_document)
    assert excluded_counts["sentences"] == sum(
        len(present[id]) - len(retained_by_document[id]) for id in retained_by_document
    )


FOOTER = build_conllu(
    "Accept accept VERB 0 root\ncookies cookie NOUN 1 obj\n" + "x x X 1 dep\n" * 6
)
PAGES = {
    f"{verb}.conllu": build_verb_object(verb, "decision", 3)
    + build_verb_object("want", "cookie")
    + FOOTER
    for verb in ("make", "reach")
}


def test_annotated_files_are_deduplicated_only_on_request(app_context, api):
    job = load_corpus(app_context, "c", PAGES | {"copy.conllu": "# copy\n" + PAGES["make.conllu"]})
    assert (job.set_aside.tokens, fetch_object_counts(api, "cookie")) == (
        0,
        {"accept": 3, "want": 3},
    )

    api.patch("/corpora/c", json={"repeats": "all"})
    run_jobs(app_context)
    assert fetch_object_counts(api, "cookie") == {"accept": 1, "want": 2}
    assert fetch_object_counts(api) == {"make": 3, "reach": 3}
    info = api.get("/corpora/c").json()
    assert (info["documents"], info["tokens"]) == (2, 48)
    assert info["set_aside"] == {"documents": 1, "sentences": 1, "tokens": 36}
    documents = api.get("/corpora/c/documents").json()["items"]
    assert [document["tokens"] for document in documents] == [28, 20, 0]

    api.delete(f"/corpora/c/documents/{documents[0]['id']}")
    run_jobs(app_context)
    assert fetch_object_counts(api) == {"make": 3, "reach": 3}


def test_raw_text_is_deduplicated_unless_disabled(app_context, api, tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")
    footer = "Sign up for our weekly newsletter to hear of new offers.\n\n"
    texts = {f"{n}.txt": f"Thank you.\n\n{f'This is story {n}. ' * 5}\n\n{footer}" for n in "ab"}

    def count_hits(corpus, word):
        return api.get(f"/corpora/{corpus}/concordance?query={word}").json()["total"]

    job = load_corpus(app_context, "c", texts, pipeline=str(tmp_path / "blank"))
    assert job.set_aside.sentences == 1
    assert (count_hits("c", "newsletter"), count_hits("c", "Thank")) == (1, 2)
    job = load_corpus(
        app_context,
        "c",
        {"c.txt": f"{footer}And so it ends, as all stories in this world must end in time."},
    )
    assert str(job.set_aside) == "1 sentence (12 tokens)"

    job = load_corpus(app_context, "kept", texts, pipeline=str(tmp_path / "blank"), repeats="none")
    assert (job.set_aside.tokens, count_hits("kept", "newsletter")) == (0, 2)
