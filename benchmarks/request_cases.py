"""The requests and commands that benchmarks/pages.py times, with placeholders such as `{noun}`."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.serving import SUBCORPUS_PARAMETER


class RequestCase(NamedTuple):
    """A request that is timed as a page and through the REST API, wherever a route matches."""

    path: str
    method: str = "GET"
    body: Callable[[dict], dict] | None = None


CORPUS, DICTIONARY = "/corpora/{corpus}", "/dictionaries/{name}"
GOLD, LIST, ENTRY = "/gold/{name}", "/lists/{list}", DICTIONARY + "/entries/{entry}"
NOUN, VERB = "node={noun}&pos=NOUN", "node={verb}&pos=VERB"
PAIR = NOUN + "&collocate={partner}&collocate_pos=VERB&relation=object&node_slot=dependent"
LINES = "context=syntactic&" + PAIR
PARTNER_PARAMETERS = "&partner={partner}&partner_relation=object&partner_node_slot=dependent"


def _build_pair_body(template_values: dict) -> dict:
    return {
        "node": template_values["noun"],
        "collocate": template_values["partner"],
        "collocate_pos": "VERB",
        "relation": "object",
        "node_slot": "dependent",
    }


def _build_judgement_body(template_values: dict) -> dict:
    return _build_pair_body(template_values) | {"node_pos": "NOUN", "accepted": True}


def _build_get_cases(prefix: str, paths: dict[str, str]) -> dict[str, RequestCase]:
    return {name: RequestCase(prefix + path) for name, path in paths.items()}


CORPUS_VIEWS = _build_get_cases(
    CORPUS,
    {
        "Overview": "",
        "Autocomplete": "/headwords?node={prefix}",
        "Sketch of a noun": "/sketch?" + NOUN,
        "Sketch of a verb": "/sketch?" + VERB,
        "Sketch in a subcorpus": f"/sketch?{NOUN}&{SUBCORPUS_PARAMETER}",
        "Collocates, syntactic": "/collocates?" + VERB,
        "Collocates, L5R5": "/collocates?context=L5R5&" + NOUN,
        "Collocates, sentence": "/collocates?context=sentence&" + NOUN,
        "A pair's lines": "/lines?" + LINES,
        "A pair's wordings": "/lines/frequencies?" + LINES,
        "A pair's distribution": "/lines/distribution?" + LINES,
        "A pair's examples": "/collocation?" + PAIR,
        "A pair's evidence": "/evidence?" + PAIR,
        "Multiword sketch": "/multiword?" + PAIR,
        "Multiword lines": "/multiword-lines?" + LINES + PARTNER_PARAMETERS,
        "Sketch difference": "/difference?other={other}&" + NOUN,
        "Thesaurus": "/thesaurus?" + NOUN,
        "Graph": "/graph?" + NOUN,
        "Concordance, sorted": "/concordance?query={noun}&sort=right",
        "CQL": '/concordance?query=[lemma="{verb}"][]{{0,3}}[upos="NOUN"]',
        "Frequencies of hits": "/concordance/frequencies?query={verb}&by=lemma@R1",
        "Distribution of hits": "/concordance/distribution?query={noun}",
        "Collocates of hits": "/concordance/collocates?query={verb} the",
        "Wider context": "/context?position={position}",
        "Draft of an entry": "/draft?" + NOUN,
        "Word list": "/words",
        "N-grams": "/ngrams?n=3",
        "Keywords": "/keywords?" + SUBCORPUS_PARAMETER,
        "Key collocations": "/key-collocations?" + SUBCORPUS_PARAMETER,
        "Documents": "/documents",
        "Statistics": "/statistics",
    },
)

ADMIN_VIEWS = _build_get_cases(
    "",
    {
        "Home": "/",
        "Corpora": "/corpora",
        "Corpus settings": CORPUS + "/manage",
        "Corpus access": CORPUS + "/access",
        "Grammar": CORPUS + "/grammar",
        "Corrections": CORPUS + "/corrections?" + NOUN,
        "Metadata": CORPUS + "/metadata",
        "Subcorpora": CORPUS + "/subcorpora",
        "Jobs": "/jobs",
        "A job": "/jobs/{job}",
        "Users": "/users",
        "Account": "/account",
        "Own user": "/me",
        "Tokens": "/tokens",
        "Sessions": "/sessions",
        "Sign-in form": "/sign-in",
        "Measures": "/measures",
        "A score's calculation": "/measures/log_likelihood?f=31&f1=88&f2=910&n=40112",
    },
)

ANNOTATION_VIEWS = _build_get_cases(
    "",
    {
        "Candidate lists": "/lists",
        "A candidate list": LIST,
        "A list's candidates": LIST + "/candidates?offset={row}",
        "A list's candidates for a word": LIST + "/candidates?word={noun}",
        "A list's candidates, learned": LIST + "/candidates?measure=learned",
        "A candidate's evidence": LIST + "/evidence?row={row}",
        "Evaluation": LIST + "/evaluation",
        "Queues": LIST + "/queues",
        "Annotation": "/queues/{queue}",
        "Annotation's progress": "/queues/{queue}/progress",
        "A judged candidate's scores": "/queues/{queue}/candidates/{row}",
        "Gold standards": "/gold",
        "A gold standard": GOLD,
        "The corpus's gold standard": CORPUS + "/gold",
        "Gold access": GOLD + "/access",
        "Verdicts": GOLD + "/verdicts",
        "Judgements": GOLD + "/judgements",
        "Agreement": GOLD + "/agreement",
        "Experiments": "/experiments",
        "An experiment": "/experiments/{experiment}",
    },
) | {
    "Next candidate": RequestCase("/queues/{queue}/next", "POST"),
    "A judgement": RequestCase(
        "/queues/{queue}/judgements", "POST", lambda w: {"row": w["row"], "label": "false"}
    ),
    "A verdict in a sketch": RequestCase(CORPUS + "/judgements", "POST", _build_judgement_body),
    "A verdict in a list": RequestCase(LIST + "/judgements", "POST", _build_judgement_body),
}

DICTIONARY_VIEWS = _build_get_cases(
    "",
    {
        "Dictionaries": "/dictionaries",
        "A dictionary": DICTIONARY,
        "Its entries": DICTIONARY + "/entries?prefix={prefix}",
        "Its settings": DICTIONARY + "/settings",
        "Proposed headwords": DICTIONARY + "/proposals",
        "A dictionary's new collocations": DICTIONARY + "/novelties",
        "An entry": ENTRY,
        "Its history": ENTRY + "/history",
        "Its new collocations": ENTRY + "/novelties",
        "Other examples": ENTRY + "/parts/{part}/examples",
        "Ticks": DICTIONARY + "/ticks?node={noun}",
        "An entry for print": ENTRY + "/print",
    },
) | {
    "A tick": RequestCase(
        DICTIONARY + "/ticks", "POST", lambda w: _build_pair_body(w) | {"pos": "NOUN"}
    ),
    "A new sense": RequestCase(ENTRY + "/senses", "POST", lambda w: {"indicator": w["verb"]}),
    "An edit": RequestCase(
        ENTRY, "PATCH", lambda w: {"note": w["verb"], "version": w["version"]()}
    ),
}

EXPORTS = _build_get_cases(
    "",
    {
        "Export of a sketch": f"{CORPUS}/sketch?{NOUN}&format=csv",
        "Export of a sketch, Excel": f"{CORPUS}/sketch?{NOUN}&format=xlsx",
        "Export of a concordance": CORPUS + "/concordance?query={noun}&format=csv&limit=1000",
        "Export of verdicts": GOLD + "/verdicts?format=csv&limit=0",
        "Export of an entry": ENTRY + "/export?format=tei-lex0",
        "Export of a dictionary": DICTIONARY + "/export?format=dmlex-xml",
        "A dictionary for print": DICTIONARY + "/print",
    },
)

HIGH_FREQUENCY_VIEWS = _build_get_cases(
    CORPUS,
    {
        "Sketch of *be*": "/sketch?node=be",
        "Sketch of *the*": "/sketch?node=the",
        "Collocates of *the*, L5R5": "/collocates?node=the&context=L5R5",
        "Collocates of *the*, sentence": "/collocates?node=the&context=sentence",
        "Concordance of *the*, sorted": "/concordance?query=the&sort=right",
    },
)

INTERACTIVE_VIEWS = CORPUS_VIEWS | ADMIN_VIEWS | ANNOTATION_VIEWS | DICTIONARY_VIEWS

COMMANDS = (
    "--help",
    "sketch {corpus} {noun}",
    "collocates {corpus} {noun}",
    "examples {corpus} {noun} {partner}",
    "multiword {corpus} {noun} {partner}",
    "difference {corpus} {noun} {other}",
    "thesaurus {corpus} {noun}",
    "concordance {corpus} {noun}",
    "frequencies {corpus} {noun}",
    "distribution {corpus} {noun}",
    "query-collocates {corpus} {noun}",
    "words {corpus}",
    "ngrams {corpus} 3",
    "keywords {corpus} --subcorpus {name}",
    "key-collocations {corpus} --subcorpus {name}",
    "draft {corpus} {noun}",
    "export-dictionary {name}",
    "evaluate {table} --gold label",
    "corpus list",
    "corpus statistics {corpus}",
    "corpus documents {corpus}",
    "corpus grammar {corpus}",
    "corpus corrections {corpus}",
    "subcorpus list {corpus}",
    "job list",
    "user list",
    "access {corpus}",
)
