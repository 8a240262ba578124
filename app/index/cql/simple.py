"""Simple search: words, lemmas and phrases in any letter case, with *, ? and |."""

import re

from app.index.corpus import CorpusIndex
from app.index.cql import syntax as s
from app.index.cql.literals import escape_regex
from app.nlp.typography import normalize_typography

_CQL = re.compile(
    r"""[\[(<]\s*\S|["“„].|'.*'|MU\s*\(|(TAB\s|MU|@[0-9]?:?|\w+:|!|~+[0-9]*)\s*[\["]"""
    r"""|.*(=\s*"|\[.*\])""",
    re.DOTALL,
)
_QUOTED_PHRASE = re.compile(r'["“„]([\w\'’-]+(?: [\w\'’-]+)+)["”“]')
_WILDCARDS = {"*": ".*", "?": "."}
_APOSTROPHE = re.compile("['’\\xb4]")


def extract_simple_query(query: str) -> str | None:
    """Return the words of a simple search, or None if `query` is CQL."""
    if phrase := _QUOTED_PHRASE.fullmatch(query):
        return phrase[1]
    return None if _CQL.match(query) else query


def build_simple_pattern(index: CorpusIndex, text: str) -> s.Pattern:
    """Return the pattern for the simple search `text`, whose phrases are separated by ` | `."""
    phrases = [phrase.split() for phrase in re.split(r"\s\|\s", text) if phrase.strip()]
    choices: list[s.Pattern] = []
    for words in phrases:
        choices.append(s.SequencePattern([_build_word_pattern(index, word) for word in words]))
        # A verb with its particle, wherever that stands, or a token with a space in it.
        if len(words) > 1 and index.layers["lemma"].find_folded(" ".join(words)).size:
            choices.append(_build_token_pattern(index, " ".join(words)))
        if len(words) > 1 and _is_particle(index, words[-1]):
            verb = _make_particle_verb(index, *words[-2:])
            choices.append(
                s.SequencePattern(
                    [*(_build_word_pattern(index, word) for word in words[:-2]), verb]
                )
            )
    return choices[0] if len(choices) == 1 else s.ChoicePattern(choices)


def _build_word_pattern(index: CorpusIndex, word: str) -> s.Pattern:
    """Return a pattern for `word` as one token, or as several that a tokeniser may produce."""
    if word == "*":
        return s.TokenPattern(None)
    choices: list[s.Pattern] = [_build_token_pattern(index, word)]
    if "|" not in word:
        tokenizations = [re.findall(r"[\w*]+(?:\?+[\w*]+)*|\\[*?]|.", word)]
        if apostrophe := _APOSTROPHE.search(word, 1):
            tokenizations += [
                [word[:split_index], word[split_index:]]
                for split_index in range(apostrophe.start() - 1, apostrophe.end() + 1)
            ]
        choices += [
            s.SequencePattern([_build_token_pattern(index, segment) for segment in segments])
            for segments in tokenizations
            if len(segments) > 1 and all(segments)
        ]
    return choices[0] if len(choices) == 1 else s.ChoicePattern(choices)


def _is_particle(index: CorpusIndex, word: str) -> bool:
    terms = (index.layers["form"].find_folded(option).tolist() for option in word.split("|"))
    return any(term in index.particle_terms for option_terms in terms for term in option_terms)


def _make_particle_verb(index: CorpusIndex, verb: str, particle: str) -> s.TokenPattern:
    """Return a pattern for `verb` with the dependent `particle`: *gave up* finds *gave it up*."""
    particle_test = s.And(
        [s.ValueCondition("deprel", "compound:prt"), _build_token_pattern(index, particle).test]
    )
    return s.TokenPattern(
        s.And([_build_token_pattern(index, verb).test, s.LinkCondition("child", particle_test, 0)])
    )


def _build_token_pattern(index: CorpusIndex, word: str) -> s.TokenPattern:
    options = re.findall(r"(?:\\\||[^|])+", word) or [word]
    options += [normalize_typography(option) for option in options]
    spellings = {_APOSTROPHE.sub(mark, option) for option in options for mark in "'’"}
    spellings.update(options)
    tests: list[s.Condition | None] = []
    for spelling in sorted(spellings):
        parts = re.findall(r"\\[*?|]|.", spelling)
        wildcards = _WILDCARDS if spelling.strip("?") else {}
        pattern = "".join(wildcards.get(part) or escape_regex(part[-1]) for part in parts)
        flags = "c"
        if index.folding.omits_vowel_marks and index.folding.strip_diacritics(spelling) == spelling:
            flags = "cd"
        elif variants := _find_variants(index, spelling):
            pattern = "|".join([pattern, *map(escape_regex, variants)])
        tests += [s.ValueCondition(name, pattern, flags) for name in ("word", "lemma", "headword")]
        if len(index.attributes["written"]) > 1:
            tests.append(s.ValueCondition("written", f"=({pattern})", flags))
    return s.TokenPattern(s.Or(tests))


def _find_variants(index: CorpusIndex, word: str) -> list[str]:
    """Return the corpus's spellings with other diacritics that a search for `word` includes.

    There are none if the corpus has the word as typed. A spelling in capitals does not count as
    that, because capitals may drop accents (*ΛΟΓΟΣ*, *CAFE*) or ß (*STRASSE*).
    """
    folding = index.folding
    texts = {
        layer.texts[term]
        for layer in (index.layers["form"], index.annotated_lemmas, index.layers["lemma"])
        for term in layer.find_folded(word).tolist()
    }
    equal_texts = {text for text in texts if folding.fold_case(text) == folding.fold_case(word)}
    if all(text.isupper() for text in equal_texts):
        return sorted(texts - equal_texts)
    return []
