"""Commands for word lists, n-grams, keywords and key collocations."""

from typing import Annotated

import typer

from app.cli.terminal import (
    CorpusArgument,
    FormatOption,
    LimitOption,
    PosOption,
    SubcorpusOption,
    open_app_context,
    print_result,
)
lazy from app.core.access import OPERATOR
lazy from app.wordlists import key_collocations, keywords
lazy from app.wordlists.words import NgramQuery, WordQuery, build_ngram_list, build_word_list

commands = typer.Typer()

LayerOption = Annotated[str | None, typer.Option(help="lemma_pos, lemma, form or lowercase.")]
PosListOption = Annotated[
    list[str] | None, typer.Option("--pos", help="Only these parts of speech.")
]
PatternOption = Annotated[
    str | None, typer.Option(help="A regular expression for the whole entry.")
]
MinFrequencyOption = Annotated[int | None, typer.Option(help="The least frequency.")]
ReferenceOption = Annotated[str | None, typer.Option(help="By default, the rest of the corpus.")]
KeynessOption = Annotated[
    str | None,
    typer.Option(help="simple_maths, log_likelihood, log_ratio or conservative_log_ratio."),
]

_WORD_COLUMNS = {"word": "left", "pos": "left"}
_COUNT_COLUMNS = dict.fromkeys(["f", "per_million", "documents", "reference_f", "score"], "right")


@commands.command("words")
def print_word_list(
    corpus: CorpusArgument,
    layer: LayerOption = None,
    pos: PosListOption = None,
    pattern: PatternOption = None,
    min_frequency: MinFrequencyOption = None,
    subcorpus: SubcorpusOption = None,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """List the commonest words."""

    query = WordQuery.from_optional(
        layer=layer,
        word_pos=pos,
        pattern=pattern,
        min_frequency=min_frequency,
        subcorpus=subcorpus,
        limit=limit,
    )
    print_result(
        build_word_list(open_app_context(), OPERATOR, corpus, query),
        form,
        _WORD_COLUMNS | _COUNT_COLUMNS,
        source=(corpus, "words", query),
    )


@commands.command("ngrams")
def print_ngrams(
    corpus: CorpusArgument,
    n: Annotated[int, typer.Argument(help="From 2 to 6.")] = 2,
    layer: Annotated[str | None, typer.Option(help="lowercase, form or lemma.")] = None,
    containing: Annotated[str | None, typer.Option(help="A word that each must have.")] = None,
    pattern: PatternOption = None,
    min_frequency: MinFrequencyOption = None,
    subcorpus: SubcorpusOption = None,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """List the commonest sequences of n words."""

    query = NgramQuery.from_optional(
        n=n,
        layer=layer,
        containing=containing,
        pattern=pattern,
        min_frequency=min_frequency,
        subcorpus=subcorpus,
        limit=limit,
    )
    print_result(
        build_ngram_list(open_app_context(), OPERATOR, corpus, query),
        form,
        _WORD_COLUMNS | _COUNT_COLUMNS,
        source=(corpus, "ngrams", query),
    )


@commands.command("keywords")
def print_keywords(
    corpus: CorpusArgument,
    subcorpus: SubcorpusOption = None,
    reference: ReferenceOption = None,
    reference_subcorpus: SubcorpusOption = None,
    measure: KeynessOption = None,
    layer: LayerOption = None,
    pos: PosListOption = None,
    min_frequency: MinFrequencyOption = None,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """List the words that are commoner in some texts than in others."""

    query = keywords.KeywordQuery.from_optional(
        subcorpus=subcorpus,
        reference=reference,
        reference_subcorpus=reference_subcorpus,
        measure=measure,
        layer=layer,
        word_pos=pos,
        min_frequency=min_frequency,
        limit=limit,
    )
    print_result(
        keywords.find_keywords(open_app_context(), OPERATOR, corpus, query),
        form,
        _WORD_COLUMNS | _COUNT_COLUMNS,
        source=(corpus, "keywords", query),
    )


@commands.command("key-collocations")
def print_key_collocations(
    corpus: CorpusArgument,
    word: Annotated[str | None, typer.Argument(help="A headword; by default all.")] = None,
    pos: PosOption = None,
    relation: Annotated[str | None, typer.Option(help="Such as object.")] = None,
    context: Annotated[str | None, typer.Option(help="With a headword, such as L5R5.")] = None,
    subcorpus: SubcorpusOption = None,
    reference: ReferenceOption = None,
    reference_subcorpus: SubcorpusOption = None,
    measure: KeynessOption = None,
    min_frequency: MinFrequencyOption = None,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """List the pairs that are commoner in some texts than in others."""

    query = key_collocations.KeyCollocationQuery.from_optional(
        node=word,
        pos=pos,
        relation=relation,
        context=context,
        subcorpus=subcorpus,
        reference=reference,
        reference_subcorpus=reference_subcorpus,
        measure=measure,
        min_frequency=min_frequency,
        limit=limit,
    )
    result = key_collocations.find_key_collocations(open_app_context(), OPERATOR, corpus, query)
    print_result(
        result,
        form,
        {"pair": "left", "relation": "left"} | _COUNT_COLUMNS,
        source=(corpus, "key-collocations", query),
    )
