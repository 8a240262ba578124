"""The names that other tools and papers give to the default grammar's relations."""

import re
import unicodedata
from collections.abc import Collection

import polars as pl

from app.core.access import User
from app.core.app_context import AppContext
from app.corpora.catalog import list_corpora
from app.corpora.revisions import load_revision_grammar
from app.nlp.relations.matcher import RELATIONS
from app.nlp.relations.rules import Relation

_ALIASES = {
    "object": "obj dobj obja oa vo v_o vn v_n direct_object object_of verb_object verb_obj v_obj "
    "verb_dobj object_verb verb_noun verb_direct_object nsubj_pass",
    "subject": "subj nsubj sbj sb sv s_v subject_of subject_verb subj_verb verb_subject verb_subj",
    "modifier": "amod attr an a_n adj_n adj_noun adjective_noun noun_adjective noun_adj modifies "
    "adjective_modifier",
    "noun_modifier": "compound nn n_n noun_noun noun_compound",
    "adverb_verb": "adv_verb adv_v verb_adverb verb_adv",
    "adverb_adjective": "adv_adj adv_adjective adjective_adverb adj_adv",
    "and_or": "conj coord coordination conjunction",
    "pp_verb": "pnv verb_pp v_pp pp_v obl verb_prep_noun verb_preposition_noun",
    "pp_noun": "noun_pp n_pp nmod noun_prep_noun noun_preposition_noun",
    "pp_adjective": "adjective_pp adj_pp",
    "possessive": "poss nmod_poss genitive gmod",
    "indirect_object": "iobj objd dative",
}
_RELATION_BY_NAME = {
    alias: name for name in RELATIONS for alias in [name, *_ALIASES.get(name, "").split()]
}


def list_relations(app_context: AppContext, user: User) -> dict[str, Relation]:
    """Return the relations of the default grammar and of each corpus that `user` can see."""
    relations = dict(RELATIONS)
    for corpus in list_corpora(app_context, user).items:
        if corpus.revision:
            relations |= load_revision_grammar(app_context, corpus.revision)
    return relations


def normalize_relations(pairs: pl.DataFrame, known_names: Collection[str]) -> pl.DataFrame:
    """Replace each alias in the column `relation`, unless it is one of `known_names`.

    `advmod` stands for two relations, so the parts of speech choose; without them it is null.
    """
    keys = {
        name: "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name)))
        for name in pairs["relation"].drop_nulls().unique()
        if name not in known_names
    }
    relation = pl.col("relation")
    replacements = {name: _RELATION_BY_NAME.get(key, name) for name, key in keys.items()}

    def has_pos(pos: str) -> pl.Expr:
        return (pl.col("node_pos") == pos) | (pl.col("collocate_pos") == pos)

    adverb_relation = (
        pl.when(has_pos("VERB"))
        .then(pl.lit("adverb_verb"))
        .when(has_pos("ADJ"))
        .then(pl.lit("adverb_adjective"))
    )
    is_advmod = (relation == "advmod") & ("advmod" in keys)
    return pairs.with_columns(
        relation=pl.when(is_advmod).then(adverb_relation).otherwise(relation.replace(replacements))
    )
