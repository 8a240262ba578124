"""The unsupported constructs of CQP and Sketch Engine, each with its name and a workaround."""

import re

from app.index.cql.syntax import QuerySyntaxError

_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_CONSTRUCTS = (
    (r"^TAB\b", "A TAB query", 'Write each gap as tokens: "cats" []{0,2} "dogs"'),
    (r"^[A-Z][\w-]*\s*=", "A named query", "Give the query alone."),
    (r"\[:|:\]", "A look-ahead assertion [: :]", "Match the token itself, or use meet."),
    (r"<<", "A region element <<…>>", "Use <s/> for whole sentences."),
    (r"@[1-9]", "A numbered target such as @1", "Mark one token with @."),
    (r"/\w+[\[(]", "A macro", "Write out its definition."),
    (r"(RE\(\s*)?\$\w", "A word list variable", 'List the words: [lemma="day|week"]'),
    (r"\bcut\s+[0-9]", "cut", "Set the limit or the sample size of the concordance."),
    (r"\b((left|right)\s+)?expand\b", "expand to", 'Try: <s/> containing "word"'),
    (r"\bshow\s+\w", "The match selector show", "Mark a token with @."),
    (r"\bsort\s+(by|randomize)\b", "sort", "Choose the order of the concordance."),
    (r"\bws\s*\(", "The word sketch operator ws()", 'Try: [lemma="test" & object=[lemma="run"]]'),
    (r"\bterm\s*\(", "The operator term()", "Give the term's words."),
    (r"\b(swap|ccoll)\s*\(", "The operator swap() or ccoll()", "Mark a token with @."),
    (r'~[~\s0-9]*"', "The thesaurus operator ~", 'List the words: [lemma="big|large"]'),
    (r"~\w", "The label deletion ~", "Leave out the ~."),
    (r"\bnormalize\s*\(", "normalize()", "Try: a.word = b.word %cd"),
    (r"\b(unify|ambiguity)\s*\(", "unify() or ambiguity()", 'Try: [feats contains "Case=Dat"]'),
    (r"\b(is_prefix|prefix|minus)\s*\(", "A prefix function", "Use a regular expression."),
    (r"\(\s*(meet|union)\b[^()]*?\w:", "A label inside meet or union", "Write a sequence."),
    (
        r"\b(within|containing)\s+[^\W\d]\w*:|(?<![:\w]):\w",
        "An aligned corpus",
        "Search one corpus.",
    ),
    (r"<\w+\s+#[0-9]", "A structure's number", 'Test its metadata: <doc name="a.txt"/>'),
    (r"""(^|\|)\s*!\s*["'\[]|^!""", "The complement operator !", 'Try: [word!="the"]'),
    (r'(?<=["\])])\s*!\s*;?$', "The subquery operator !", "Use containing."),
    (r";\s*\S", "More than one command", "Give one query."),
)


def check_supported(query: str) -> None:
    """Raise `QuerySyntaxError` if `query`, which failed to parse, has an unsupported construct."""
    masked = _STRING.sub(lambda match: f'"{" " * (len(match[0]) - 2)}"', query)
    for pattern, name, workaround in _CONSTRUCTS:
        if match := re.search(pattern, masked):
            raise QuerySyntaxError(
                match.start(), f"{name} is not supported. {workaround}"
            ) from None
