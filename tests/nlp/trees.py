"""Helpers that parse one-line sentences and format their relation instances."""

from app.nlp.packing import EncodedTokens, PackedTokens
from app.nlp.particles import join_particles
from app.nlp.relations.matcher import RELATIONS, find_relation_instances
from tests.snippets import parse_tokens


def parse_tree(sentence):
    """Read `word/UPOS/head/deprel[/tag[/feats]]`, or `word/UPOS[/tag]` for no parse.

    A head is given as its word, or 0. A word may be `form=lemma`.
    """
    words = [word.split("/") for word in sentence.split()]
    forms = [word[0].partition("=")[0] for word in words]
    lines = []
    for form, (word, upos, *fields) in zip(forms, words, strict=True):
        head, label, *extra_fields = fields if len(fields) > 1 else ["0", "_", *fields]
        head_number = 0 if head == "0" else forms.index(head) + 1
        lines.append(
            " ".join([form, word.split("=")[-1], upos, str(head_number), label, *extra_fields])
        )
    table = parse_tokens("\n".join(lines))
    return table.with_columns(table["deprel"].replace("_", ""))


def format_instances(table, language="en", relations=RELATIONS):
    """Return each sketch relation instance as `relation head [preposition] dependent`, sorted."""
    instances = find_relation_instances(
        table, [relation for relation in relations.values() if relation.in_sketch], language
    )
    words = table["word"]
    return sorted(
        " ".join(filter(None, [relation, words[head], preposition, words[dependent]]))
        for head, dependent, _, preposition, _, relation in instances.rows()
    )


def get_joined_lemmas(table, language):
    """Return the lemmas of `table` after joining particles, with None for a joined particle."""
    lemmas = table["lemma"].to_list()
    for head, dependent, lemma in join_particles(
        EncodedTokens.from_packed(PackedTokens.from_table(table)), language
    ).rows():
        lemmas[head], lemmas[dependent] = lemma, None
    return lemmas


def split_instances(instances):
    return sorted(filter(None, instances.split("; ")))
