"""Joins verbs and their particles into one lemma, and splits such lemmas."""

import polars as pl

from app.nlp.packing import EncodedTokens
from app.nlp.relations.links import DependencyForest

# The separable prefixes of each language that writes particle and infinitive as one word.
SEPARABLE_PREFIXES = {
    "af": "aan af by deur in mee na om onder oor op saam terug toe uit vas voor weg",
    "de": "ab an auf aus auseinander bei bereit da dar davon dazu durch ein empor entgegen fern "
    "fest fort frei gegenüber gleich heim her herab heran herauf heraus herbei herein herum "
    "herunter hervor hin hinauf hinaus hinein hinweg hinzu hoch los mit nach nahe nieder offen "
    "sicher statt teil über um unter vor voran voraus vorbei wahr weg weiter wieder zu zurecht "
    "zurück zusammen",
    "hu": "át be bele el fel haza hozzá ki le meg oda össze rá szét vissza",
    "nl": "aan achter af bij binnen door in mee na neer om onder op over samen tegen terug toe uit "
    "vast voor weg",
}


def join_particles(tokens: EncodedTokens, language: str) -> pl.DataFrame:
    """Return the rows `head` and `dependent` of each verb and particle, and their joint `lemma`.

    A verb takes one particle: the last where it becomes a prefix (*anfangen*), otherwise the first
    (*give up*).
    """
    trees = DependencyForest(tokens, language)
    dependents = trees.find_dependents("compound:prt")
    dependents = dependents[trees.match_upos("VERB")[trees.heads[dependents]]]
    heads = trees.heads[dependents]
    verb, particle = pl.col("verb"), pl.col("particle")
    # Some sources have the particle in the verb's lemma already.
    if language in SEPARABLE_PREFIXES:
        includes_particle = verb.str.starts_with(particle) & ~pl.col("form").str.starts_with(
            particle
        )
        joined = particle + verb
    else:
        includes_particle = verb.str.replace("_", " ").str.ends_with(" " + particle)
        joined = verb + " " + particle
    pairs = {
        "head": heads,
        "dependent": dependents,
        "verb": tokens.decode_column("lemma", heads),
        "form": tokens.decode_column("word", heads).str.to_lowercase(),
        "particle": tokens.decode_column("lemma", dependents).str.to_lowercase(),
    }
    return (
        pl.DataFrame(pairs)
        .unique("head", keep="last" if language in SEPARABLE_PREFIXES else "first")
        .select("head", "dependent", lemma=pl.when(includes_particle).then(verb).otherwise(joined))
    )


def split_particle_verbs(lemmas: pl.Series, language: str) -> pl.DataFrame:
    """Return the particle verbs in `lemmas`, as columns `row`, `lemma`, `verb` and `particle`.

    A prefix counts only if the remainder is in `lemmas` too, so *angeln* is not *an* + *geln*. The
    longest such particle is used: *herausgeben* belongs to *geben*, not to *ausgeben*.
    """
    table = lemmas.alias("lemma").to_frame().with_row_index("row")
    lemma = pl.col("lemma")
    if language not in SEPARABLE_PREFIXES:
        parts = lemma.str.extract_groups(r"^(?<verb>[^ _]+)[ _](?<particle>.+)$")
        return table.with_columns(parts.struct.unnest()).drop_nulls()
    particles = pl.DataFrame(
        {"particle": sorted(SEPARABLE_PREFIXES[language].split(), key=len)[::-1]}
    )
    splits = (
        table.join(particles, how="cross", maintain_order="left_right")
        .filter(lemma.str.starts_with(pl.col("particle")))
        .select(
            "row", "lemma", lemma.str.strip_prefix(pl.col("particle")).alias("verb"), "particle"
        )
    )
    attested_splits = splits.filter(pl.col("verb").is_in(lemmas.implode()))
    return attested_splits.unique("row", keep="first").sort("row")
