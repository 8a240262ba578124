"""Commands for sketches, collocate lists and the thesaurus."""

from typing import Annotated

import typer

from app.cli.terminal import (
    CorpusArgument,
    FormatOption,
    LimitOption,
    PosOption,
    WordArgument,
    open_app_context,
    print_result,
    print_status,
)
lazy from app.collocations import sketches
lazy from app.collocations.collocates import CollocateQuery, find_collocates
lazy from app.collocations.collocation_details import CollocationQuery, describe_collocation
lazy from app.collocations.differences import DifferenceQuery, build_sketch_difference
lazy from app.collocations.multiwords import MultiwordQuery, build_multiword_sketch
lazy from app.collocations.thesaurus import ThesaurusQuery, find_similar_words
lazy from app.core.access import OPERATOR
lazy from app.corpora.headwords import Headword

commands = typer.Typer()

MeasureOption = Annotated[str | None, typer.Option(help="Such as log_dice or log_likelihood.")]
MinFrequencyOption = Annotated[int | None, typer.Option(help="The least frequency of a pair.")]
CollocateArgument = Annotated[
    str, typer.Argument(help="The pair's other word.", show_default=False)
]
RelationOption = Annotated[str | None, typer.Option(help="Such as object.")]
NamesOption = Annotated[bool, typer.Option("--names", help="List names, numbers and pronouns too.")]
GroupedOption = Annotated[bool, typer.Option("--grouped", help="Group the words by meaning.")]
SubcorpusOption = Annotated[str | None, typer.Option(help="A saved name, or such as year>=1990.")]


@commands.command("sketch")
def print_sketch(
    corpus: CorpusArgument,
    word: WordArgument,
    pos: PosOption = None,
    measure: MeasureOption = None,
    min_frequency: MinFrequencyOption = None,
    limit: LimitOption = None,
    subcorpus: SubcorpusOption = None,
    minor: Annotated[bool, typer.Option("--minor", help="Show minor panels too.")] = False,
    names: NamesOption = False,
    rejected: Annotated[bool, typer.Option("--rejected", help="List rejected pairs too.")] = False,
    grouped: GroupedOption = False,
    examples: Annotated[int | None, typer.Option(help="Good examples for each pair.")] = None,
    form: FormatOption = "table",
) -> None:
    """Show a word's best collocates in each grammatical relation."""

    query = sketches.SketchQuery.from_optional(
        node=word,
        pos=pos,
        measure=measure,
        min_frequency=min_frequency,
        limit=limit,
        subcorpus=subcorpus,
        minor=minor,
        names=names,
        rejected=rejected,
        grouped=grouped,
        examples=examples,
    )
    result = sketches.build_sketch(open_app_context(), OPERATOR, corpus, query)
    example_columns = {f"example_{number}": "left" for number in range(1, query.examples + 1)}
    text_columns, numeric_columns = (
        ["panel", "group", "collocate", "citation"],
        ["f", result.measure, "log_dice"],
    )
    print_result(
        result,
        form,
        _align_columns(text_columns, numeric_columns) | example_columns,
        source=(corpus, "sketch", query),
    )
    if form == "table" and result.particle_verbs:
        print_status(f"Particle verbs: {', '.join(verb.word for verb in result.particle_verbs)}.")
    _print_near_matches(result.suggestions, node_occurs=result.node_frequency > 0)


@commands.command("collocates")
def print_collocates(
    corpus: CorpusArgument,
    word: WordArgument,
    pos: PosOption = None,
    context: Annotated[
        str | None, typer.Option(help="syntactic, dependency, sentence or such as L5R5.")
    ] = None,
    relation: RelationOption = None,
    layer: Annotated[str | None, typer.Option(help="lemma_pos, lemma or form.")] = None,
    measure: MeasureOption = None,
    beside: Annotated[list[str] | None, typer.Option(help="More measures to show.")] = None,
    min_frequency: MinFrequencyOption = None,
    min_collocate_frequency: Annotated[int | None, typer.Option(help="In the corpus.")] = None,
    min_score: Annotated[float | None, typer.Option(help="By the ranking measure.")] = None,
    collocate_pos: Annotated[list[str] | None, typer.Option(help="Only these classes.")] = None,
    punctuation: Annotated[bool, typer.Option("--punctuation", help="List it too.")] = False,
    tidy: Annotated[bool, typer.Option("--tidy", help="Handle noise as a sketch does.")] = False,
    limit: LimitOption = None,
    subcorpus: SubcorpusOption = None,
    form: FormatOption = "table",
) -> None:
    """Rank a word's collocates."""

    query = CollocateQuery.from_optional(
        node=word,
        pos=pos,
        context=context,
        relation=relation,
        layer=layer,
        measure=measure,
        beside=beside,
        min_frequency=min_frequency,
        min_score=min_score,
        limit=limit,
        min_collocate_frequency=min_collocate_frequency,
        collocate_pos=collocate_pos,
        punctuation=punctuation,
        tidy=tidy,
        subcorpus=subcorpus,
    )
    result = find_collocates(open_app_context(), OPERATOR, corpus, query)
    text_columns = ["collocate", "pos", "relation", "node_slot", "citation"]
    numeric_columns = ["f", "f2", result.settings.measure, *query.beside, "log_dice"]
    print_result(
        result,
        form,
        _align_columns(text_columns, numeric_columns),
        source=(corpus, "collocates", query),
    )
    if result.note:
        print_status(result.note)
    _print_near_matches(result.suggestions, node_occurs=result.node_frequency > 0)


@commands.command("examples")
def print_examples(
    corpus: CorpusArgument,
    word: WordArgument,
    collocate: CollocateArgument,
    pos: PosOption = None,
    relation: RelationOption = None,
    limit: Annotated[int | None, typer.Option(help="The number of examples.")] = None,
    subcorpus: SubcorpusOption = None,
    form: FormatOption = "table",
) -> None:
    """Show a pair's citation form and good examples. The JSON has the profile of its forms too."""

    query = CollocationQuery.from_optional(
        node=word,
        pos=pos,
        collocate=collocate,
        relation=relation,
        examples=limit,
        subcorpus=subcorpus,
    )
    result = describe_collocation(open_app_context(), OPERATOR, corpus, query)
    print_result(
        result,
        form,
        _align_columns(["citation", "example", "document"], []),
        source=(corpus, "collocation", query),
    )


@commands.command("multiword")
def print_multiword_sketch(
    corpus: CorpusArgument,
    word: WordArgument,
    collocate: CollocateArgument,
    pos: PosOption = None,
    relation: RelationOption = None,
    min_frequency: MinFrequencyOption = None,
    limit: LimitOption = None,
    subcorpus: SubcorpusOption = None,
    form: FormatOption = "table",
) -> None:
    """Show the collocates of a pair of words."""

    query = MultiwordQuery.from_optional(
        node=word,
        pos=pos,
        collocate=collocate,
        relation=relation,
        min_frequency=min_frequency,
        limit=limit,
        subcorpus=subcorpus,
    )
    result = build_multiword_sketch(open_app_context(), OPERATOR, corpus, query)
    print_result(
        result,
        form,
        _align_columns(["panel", "collocate", "citation"], ["f", result.measure]),
        source=(corpus, "multiword", query),
    )


@commands.command("difference")
def print_sketch_difference(
    corpus: CorpusArgument,
    word: WordArgument,
    other: Annotated[str | None, typer.Argument(help="The second word, if it differs.")] = None,
    pos: PosOption = None,
    subcorpus: SubcorpusOption = None,
    other_corpus: Annotated[str | None, typer.Option(help="The second side's.")] = None,
    other_subcorpus: Annotated[str | None, typer.Option(help="The second side's.")] = None,
    min_frequency: MinFrequencyOption = None,
    names: NamesOption = False,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """Compare the collocates of two words, or of one word in two corpora or subcorpora."""

    query = DifferenceQuery.from_optional(
        node=word,
        other=other,
        pos=pos,
        subcorpus=subcorpus,
        other_corpus=other_corpus,
        other_subcorpus=other_subcorpus,
        min_frequency=min_frequency,
        names=names,
        limit=limit,
    )
    result = build_sketch_difference(open_app_context(), OPERATOR, corpus, query)
    numeric_columns = ["first_f", "second_f", "log_ratio"]
    print_result(
        result,
        form,
        _align_columns(["panel", "collocate", "leaning"], numeric_columns),
        source=(corpus, "difference", query),
    )
    _print_near_matches(result.first.suggestions or result.second.suggestions)


@commands.command("thesaurus")
def print_thesaurus(
    corpus: CorpusArgument,
    word: WordArgument,
    pos: PosOption = None,
    grouped: GroupedOption = False,
    limit: LimitOption = None,
    subcorpus: SubcorpusOption = None,
    form: FormatOption = "table",
) -> None:
    """List the words that keep the same company as a word."""

    query = ThesaurusQuery.from_optional(
        node=word, pos=pos, grouped=grouped, limit=limit, subcorpus=subcorpus
    )
    result = find_similar_words(open_app_context(), OPERATOR, corpus, query)
    print_result(
        result,
        form,
        _align_columns(["group", "word", "contexts"], ["frequency", "similarity"]),
        source=(corpus, "thesaurus", query),
    )
    _print_near_matches(result.suggestions)


def _align_columns(text_columns: list[str], numeric_columns: list[str]) -> dict[str, str]:
    """Map column names to their alignment: text left, numbers right."""
    return dict.fromkeys(text_columns, "left") | dict.fromkeys(numeric_columns, "right")


def _print_near_matches(headwords: list[Headword], node_occurs: bool = True) -> None:
    """Print `headwords` as near matches or, if there are none and the node is absent, a hint."""
    if headwords:
        labels = dict.fromkeys(
            " ".join(filter(None, (headword.word, headword.pos))) for headword in headwords
        )
        print_status(f"The word does not occur. Near matches: {', '.join(labels)}.")
    elif not node_occurs:
        print_status("The word does not occur. Try another spelling, or its dictionary form.")
