"""Commands for concordances, with their frequencies, distribution and collocates."""

from typing import Annotated

import typer

from app.cli.terminal import (
    CorpusArgument,
    FormatOption,
    LimitOption,
    SubcorpusOption,
    open_app_context,
    print_result,
)
lazy from app.concordance import concordances, distribution
lazy from app.concordance.collocates import HitCollocateQuery, find_hit_collocates
lazy from app.concordance.frequencies import SearchBreakdownQuery, compute_frequency_breakdown
lazy from app.core.access import OPERATOR

commands = typer.Typer()

QueryArgument = Annotated[str, typer.Argument(help="A word, a phrase or CQL.", show_default=False)]
StepsOption = Annotated[
    list[str] | None, typer.Option(help="A step such as 'keep L5R5 tea' or 'sample 200 1'.")
]


@commands.command("concordance")
def print_concordance(
    corpus: CorpusArgument,
    query: QueryArgument,
    subcorpus: SubcorpusOption = None,
    then: StepsOption = None,
    sort: Annotated[
        list[str] | None, typer.Option(help="left, node, right, examples, random or doc.FIELD.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For the order random.")] = None,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """Show a query's hits in their sentences."""

    hit_query = concordances.ConcordanceQuery.from_optional(
        query=query, subcorpus=subcorpus, then=then, sort=sort, seed=seed, limit=limit
    )
    result = concordances.stream_concordance(open_app_context(), OPERATOR, corpus, hit_query)
    columns = {"left": "right", "node": "center", "right": "left", "document": "left"}
    print_result(
        result,
        form,
        columns,
        result.iter_rows(metadata=False),
        source=(corpus, "concordance", hit_query),
    )


@commands.command("frequencies")
def print_frequencies(
    corpus: CorpusArgument,
    query: QueryArgument,
    by: Annotated[list[str] | None, typer.Option(help="Such as lemma, tag@R1 or doc.year.")] = None,
    subcorpus: SubcorpusOption = None,
    then: StepsOption = None,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """Count a query's hits by their words, their neighbours or their documents' metadata."""

    hit_query = SearchBreakdownQuery.from_optional(
        query=query, by=by, subcorpus=subcorpus, then=then, limit=limit
    )
    result = compute_frequency_breakdown(open_app_context(), OPERATOR, corpus, hit_query)
    print_result(
        result,
        form,
        dict.fromkeys(result.by, "left") | {"f": "right", "per_million": "right"},
        source=(corpus, "concordance/frequencies", hit_query),
    )


@commands.command("distribution")
def print_distribution(
    corpus: CorpusArgument,
    query: QueryArgument,
    period: Annotated[str | None, typer.Option(help="month, year or decade.")] = None,
    date_field: Annotated[str | None, typer.Option(help="The metadata that dates a text.")] = None,
    subcorpus: SubcorpusOption = None,
    then: StepsOption = None,
    form: FormatOption = "table",
) -> None:
    """Count a query's hits over time, and in each hundredth of the corpus."""

    hit_query = distribution.SearchDistributionQuery.from_optional(
        query=query, period=period, date_field=date_field, subcorpus=subcorpus, then=then
    )
    result = distribution.compute_distribution(open_app_context(), OPERATOR, corpus, hit_query)
    print_result(
        result,
        form,
        {"kind": "left", "name": "left", "f": "right", "per_million": "right"},
        source=(corpus, "concordance/distribution", hit_query),
    )


@commands.command("query-collocates")
def print_query_collocates(
    corpus: CorpusArgument,
    query: QueryArgument,
    context: Annotated[str | None, typer.Option(help="sentence, or such as L5R5.")] = None,
    layer: Annotated[str | None, typer.Option(help="lemma_pos, lemma or form.")] = None,
    measure: Annotated[str | None, typer.Option(help="Such as log_dice or t_score.")] = None,
    min_frequency: Annotated[int | None, typer.Option(help="With the hits.")] = None,
    subcorpus: SubcorpusOption = None,
    then: StepsOption = None,
    limit: LimitOption = None,
    form: FormatOption = "table",
) -> None:
    """Rank the collocates of a query's hits."""

    hit_query = HitCollocateQuery.from_optional(
        query=query,
        context=context,
        layer=layer,
        measure=measure,
        min_frequency=min_frequency,
        subcorpus=subcorpus,
        then=then,
        limit=limit,
    )
    result = find_hit_collocates(open_app_context(), OPERATOR, corpus, hit_query)
    print_result(
        result,
        form,
        {"collocate": "left", "pos": "left"} | dict.fromkeys(["f", "f2", "score"], "right"),
        source=(corpus, "concordance/collocates", hit_query),
    )
