"""Random CQL over a corpus's own vocabulary, in CQP's dialect or in Sketch Engine's."""

import random
import re
from collections.abc import Callable

import polars as pl

CLASS_PATTERNS = [
    *(f"[[:{name}:]]+" for name in ("alpha", "upper", "lower", "digit", "alnum", "punct", "graph")),
    *("[[:upper:]][[:lower:]]+", "[^[:alpha:]]+", "[[:^lower:]]{2,}", "[[:alpha:]-]+"),
    *(r"\w+", r"\W+", r"\d+", r"\D\d.*", r"\S{12,}", r"\p{Lu}\p{Ll}+", r"\P{L}+", r"\pL", r"\X"),
    *("[^A-Z]+", "[a-z]+", "[A-Z].*", "[][]", "[+&&-]+", "[--/]+", "[~~]", r"[\]\[(]", "[à-ü].*"),
    *(r"\<+", r"\>+", r"\{|\}", "{", r"\x41.*", r"\Q...\E", r"\Q*\E+", r".*\bs", r"\Aa.\z", "^a.$"),
    *(r".*\'.*", r"\-+", r"\$|\€", r".*\h.*", "(?#x)a.", "a.*?s", "(?:a|e)(?<n>n|s).*", "", "."),
]


class QueryGenerator:
    """With equal seeds, both dialects give the same query wherever both can express it."""

    def __init__(self, tokens: pl.DataFrame, seed: str, *, is_cqp: bool) -> None:
        self._tokens, self._random, self._is_cqp = tokens, random.Random(seed), is_cqp
        self._position = self._random.randrange(len(tokens))
        self.within_sentence = " within s" if is_cqp else " within <s/>"

    def choose_option(self, *options: str) -> str:
        return self._random.choice(options)

    def draw_value(self, attribute: str) -> str:
        """Return `attribute` of a token near the current position, so most sequences have hits."""
        position = self._position + self._random.randrange(2)
        value = self._tokens[attribute][position % len(self._tokens)]
        # The dialects escape backslashes differently.
        return "x" if "\\" in value else value

    def make_regex(self, attribute: str) -> str:
        value = self.draw_value(attribute)
        split_index = self._random.randint(1, len(value))
        literal, prefix, suffix = (
            escape_regex(value),
            escape_regex(value[:split_index]),
            escape_regex(value[split_index - 1 :]),
        )
        other = escape_regex(self.draw_value(attribute))
        return self.choose_option(
            *(
                literal,
                literal,
                literal,
                f"{prefix}.*",
                f".*{suffix}",
                f".*{prefix}.*",
                f"{literal}|{other}",
            ),
            *(f"({literal}|{other})s?", f"{prefix}.{{1,3}}", f"[^{prefix}]+", f"{prefix}[a-z]+"),
            *(f".+{suffix}", f"{prefix}.?", f"(un|re)?{literal}", f"{prefix}.*|.*{suffix}"),
        )

    def make_test(self, depth: int = 2) -> str:
        if depth and self._random.random() < 0.3:
            left, right = self.make_test(depth - 1), self.make_test(depth - 1)
            return self.choose_option(
                f"{left} & {right}", f"{left} | {right}", f"({left} | {right})", f"!({left})"
            )
        # The peers have _ for an empty value, so an unparsed corpus has no deprel to compare.
        deprel = "tag" if self._tokens["deprel"][0] == "_" else "deprel"
        attribute = self.choose_option("word", "lemma", "upos", "tag", deprel, "lc", "lempos")
        operator = self.choose_option("=", "=", "=", "=", "!=")
        return f'{attribute}{operator}"{self.make_regex(attribute)}"'

    def make_token(self) -> str:
        self._position += 1
        return self.choose_option(
            f"[{self.make_test()}]", f"[{self.make_test(0)}]", self.make_word()
        )

    def make_word(self) -> str:
        return f'"{escape_regex(self.draw_value("word"))}"'

    def make_tagged_token(self) -> str:
        self._position += 1
        return f'[upos="{self.draw_value("upos")}"]'

    def make_quantifier(self) -> str:
        return self.choose_option("?", "*", "+", "{2}", "{0,2}", "{1,3}", "{,2}", "{2,}")

    def make_class_query(self) -> str:
        attribute, pattern = (
            self.choose_option("word", "lemma", "lc"),
            self.choose_option(*CLASS_PATTERNS),
        )
        extra_test = self.choose_option("", f" & {self.make_test(0)}")
        return f'[{attribute}{self.choose_option("=", "!=")}"{pattern}"{extra_test}]'

    def make_case_query(self) -> str:
        attribute = self.choose_option("word", "lemma", "lempos", "tag")
        value = self.draw_value(attribute).swapcase()
        pattern = self.choose_option(
            escape_regex(value), f"{escape_regex(value[:2])}.*", f"[{escape_regex(value[0])}-ž]."
        )
        pattern = pattern if value[0] < "ž" else escape_regex(value)
        return f'[{attribute}="{pattern}"%c]' if self._is_cqp else f'[{attribute}="(?i){pattern}"]'

    def make_diacritics_query(self) -> str:
        attribute = self.choose_option("word", "lemma", "lc")
        return f'[{attribute}="{self.make_regex(attribute)}"{self.choose_option("%d", "%cd")}]'

    def make_literal_query(self) -> str:
        value, negation = self.draw_value("word"), self.choose_option("", "!")
        if self._is_cqp:
            return f'[word{negation}="{value.replace('"', '""')}"%l]'
        return f'[word{negation}=="{value.replace('"', '\\"')}"]'

    def make_sequence(self) -> str:
        tokens = [self.make_word(), self.make_token(), self.make_token()]
        start, end = self.choose_option("", "", "", "<s> "), self.choose_option("", "", "", " </s>")
        return start + " ".join(tokens[: self._random.randint(1, 3)]) + end + self.within_sentence

    def make_repetition(self) -> str:
        first, second, third = self.make_word(), self.make_tagged_token(), self.make_token()
        repeat = self.make_quantifier()
        pattern = self.choose_option(
            f"{first} {second}{repeat} {third}",
            f"{first} []{self.choose_option('?', '{0,3}', '{1,2}', '{2,5}')} {third}",
            f"{second}{repeat} {first}",
            f"{first} {second}{repeat}",
            f"{first} ({second} {third} | {third})",
            f"{first} ({second} {third}){self.choose_option('?', '{1,2}')} "
            f"{self.make_tagged_token()}",
        )
        return pattern + self.within_sentence

    def make_agreement(self) -> str:
        first_label, second_label = ("a", "b") if self._is_cqp else ("1", "2")
        pattern = (
            f"{first_label}:{self.make_word()} []{{{self._random.randint(1, 3)}}} {second_label}:[]"
        )
        attribute = self.choose_option("word", "lemma", "tag", "upos", "lc", "lempos")
        tests = [
            f"{first_label}.{attribute} {self.choose_option('=', '!=')} {second_label}.{attribute}",
            f"f({second_label}.{self.choose_option('word', 'lemma', 'lc')}) "
            f"{self.choose_option('<', '>=')} 50",
        ]
        test = self.choose_option(*tests, f"!({tests[0]})", " & ".join(tests), " | ".join(tests))
        return f"{pattern} {'::' if self._is_cqp else '&'} {test}{self.within_sentence}"

    def make_optional_label(self) -> str:
        pattern = f"a:{self.make_word()} b:{self.make_tagged_token()}? c:{self.make_word()}"
        tests = [
            *("b", "!b", f"b.word = {self.make_word()}", 'b.word != "[a-m].*"', "a.upos != b.upos"),
            *("distance(a, c) = 2", "dist(c, b) < 0", "distabs(a, b) != 2", "add(a, 1) = c"),
            *("strlen(b.word) > 3", "f(b.lemma) < 100", f"b < {self._position}", "a < b"),
        ]
        left, right = self.choose_option(*tests), self.choose_option(*tests)
        test = self.choose_option(left, f"!({left})", f"{left} -> {right}", f"!({left} | {right})")
        return f"{pattern} :: {test}{self.within_sentence}"

    def make_token_function(self) -> str:
        test = self.choose_option(
            *("word = lemma", "lc != lemma", "strlen(word) >= 6", "f(lemma) <= 3", "lbound(s)"),
            *(
                "!rbound(s)",
                "tag = a.tag",
                "lemma != a.lemma",
                "distabs(_, a) < 2",
                '_.tag = "N.*"',
            ),
            *("lbound_of(s, _) = a", f'{self.make_test(0)} -> upos = "NOUN"'),
            *('feats contains "Number=Sing"', 'feats not matches "[A-N][^|]*"'),
        )
        repeat = self.choose_option("", "{2}", "{1,2}")
        return f"a:{self.make_word()} [{test}]{repeat}{self.within_sentence}"

    def make_strategy(self) -> str:
        strategy = self.choose_option("standard", "shortest", "longest", "traditional")
        return f"(?{strategy}) {self.make_repetition()}"

    def make_length_limit(self) -> str:
        gap = '[word!="[.!?]"]{0,4}'
        length = self._random.randint(2, 5)
        pattern = f"{self.make_word()} {gap} {self.make_tagged_token()}"
        if self._is_cqp:
            return (
                f"{pattern} :: lbound_of(s, match) = lbound_of(s, matchend) within {length} words"
            )
        keyword = self.choose_option("within", "!within", "containing", "!containing")
        return f"{pattern} within <s/> {keyword} {length}"

    def make_document_query(self) -> str:
        number_pattern, token = (
            self.choose_option("1.*", ".*[05]", "2|3", "[^1].*"),
            self.make_token(),
        )
        if self._is_cqp:
            return self.choose_option(
                f'{token} :: match.doc_n = "{number_pattern}"',
                f"{token} :: int(match.doc_n) {self.choose_option('<', '>=', '=', '!=')} 20",
                f'<doc_n = "{number_pattern}"> {token}',
                f"{token} </doc>",
            )
        return self.choose_option(
            f"{token} {self.choose_option('within', '!within', 'within !')} <doc "
            f'n="{number_pattern}"/>',
            f'{token} within <doc n!="{number_pattern}" & n=".."/>',
            f'<doc n="{number_pattern}"> {token}',
            f"{token} </doc>",
        )

    def make_meet(self) -> str:
        first, second, third = self.make_word(), self.make_token(), self.make_word()
        operand = self.choose_option(second, f"(union {second} {third})")
        if self._is_cqp:
            return f"MU(meet {first} {operand} s)"
        left, right = sorted(self._random.choices(range(-2, 3), k=2))
        # The padding keeps the window inside the sentence, whose edges Manatee's meet ignores.
        return f"[][] (meet {first} {operand} {left} {right}) [][] within <s/>"

    def make_nesting(self) -> str:
        outer = f"{self.make_word()} []{{0,3}} {self.make_tagged_token()} within <s/>"
        inner = f"{self.make_tagged_token()}{self.choose_option('', '{1,2}')}"
        negation = self.choose_option("", "", "!")
        return self.choose_option(
            f"({inner} within <s/>) {negation}within ({outer})",
            f"({outer}) {negation}containing {inner}",
            f"<s/> {negation}containing ({outer})",
        )


def adapt_to_cqp(query: str) -> str:
    """Return `query` with doubled quotes for escaped ones, and without unreferenced labels.

    CQP misreads an escaped quote at the end of a string, and rejects an unreferenced label.
    """
    query = query.replace('\\"', '""')
    syntax = re.sub(r'"[^"]*"', "", query)
    for label in re.findall(r"\b([abc]):", syntax):
        if not re.search(rf"\b{label}\b(?!:)", syntax):
            query = re.sub(rf'\b{label}:(?=["\[])', "", query, count=1)
    return query


def escape_regex(text: str) -> str:
    return re.sub(r"[.+*?()|\[\]{}^$\"<>-]", r"\\\g<0>", text)


BOTH, CQP, MANATEE = ("CQP", "Manatee"), ("CQP",), ("Manatee",)
QUERY_CLASSES: dict[str, tuple[Callable[[QueryGenerator], str], tuple[str, ...]]] = {
    "token tests": (QueryGenerator.make_token, BOTH),
    "character classes and escapes": (QueryGenerator.make_class_query, BOTH),
    "letter case": (QueryGenerator.make_case_query, BOTH),
    "diacritics": (QueryGenerator.make_diacritics_query, CQP),
    "literal values": (QueryGenerator.make_literal_query, BOTH),
    "sequences and anchors": (QueryGenerator.make_sequence, BOTH),
    "repetition and alternatives": (QueryGenerator.make_repetition, BOTH),
    "strategies": (QueryGenerator.make_strategy, CQP),
    "length limits": (QueryGenerator.make_length_limit, BOTH),
    "agreement and frequency": (QueryGenerator.make_agreement, BOTH),
    "optional labels": (QueryGenerator.make_optional_label, CQP),
    "functions and references": (QueryGenerator.make_token_function, CQP),
    "documents": (QueryGenerator.make_document_query, BOTH),
    "meet and union": (QueryGenerator.make_meet, BOTH),
    "within and containing": (QueryGenerator.make_nesting, MANATEE),
}
"""Each class's generator, and the peers that have its constructs."""
