"""Count rows hold numbers, and `cooccurrences` becomes a view that gives their words."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_FILL = (
    """
    INSERT INTO counted_terms
    SELECT revision_id, row_number() OVER (PARTITION BY revision_id ORDER BY lemma, pos), lemma, pos
    FROM (
        SELECT revision_id, node AS lemma, node_pos AS pos FROM cooccurrences
        UNION SELECT revision_id, collocate, collocate_pos FROM cooccurrences
    ) AS terms
    """,
    """
    INSERT INTO counted_labels
    SELECT revision_id, row_number() OVER (), relation, preposition, fused, n
    FROM (SELECT DISTINCT revision_id, relation, preposition, fused, n FROM cooccurrences) AS labels
    """,
    """
    CREATE TABLE passing_labels AS
    SELECT revision_id, number, relation, coalesce(preposition, '') AS preposition, fused
    FROM counted_labels
    """,
    "CREATE INDEX passing_units ON passing_labels (revision_id, relation, preposition)",
    "CREATE UNIQUE INDEX passing_terms ON counted_terms (revision_id, lemma, pos)",
    # SQLite keeps the order of a left join, and so reads the large table once.
    """
    INSERT INTO counted_pairs
    SELECT old.revision_id, nodes.number, labels.number, collocates.number, f, f1, f2
    FROM cooccurrences AS old
    LEFT JOIN counted_terms AS nodes ON nodes.revision_id = old.revision_id
        AND nodes.lemma = old.node AND nodes.pos = old.node_pos
    LEFT JOIN counted_terms AS collocates ON collocates.revision_id = old.revision_id
        AND collocates.lemma = old.collocate AND collocates.pos = old.collocate_pos
    LEFT JOIN passing_labels AS labels ON labels.revision_id = old.revision_id
        AND labels.relation = old.relation AND labels.preposition = coalesce(old.preposition, '')
        AND coalesce(labels.fused, false) = coalesce(old.fused, false)
    ORDER BY 1, 2, 3, 4
    """,
    "DROP INDEX passing_terms",
    "DROP TABLE passing_labels",
    "DROP TABLE cooccurrences",
)
# SQLite keeps the order of a cross join too, and so finds a node's pairs by their key.
_VIEW = """
    CREATE VIEW cooccurrences AS
    SELECT nodes.revision_id, relation, nodes.lemma AS node, nodes.pos AS node_pos,
        preposition, fused, collocates.lemma AS collocate, collocates.pos AS collocate_pos,
        f, f1, f2, n
    FROM counted_terms AS nodes CROSS JOIN counted_pairs AS pairs
        CROSS JOIN counted_labels AS labels CROSS JOIN counted_terms AS collocates
    WHERE pairs.revision_id = nodes.revision_id AND pairs.node = nodes.number
        AND labels.revision_id = pairs.revision_id AND labels.number = pairs.label
        AND collocates.revision_id = pairs.revision_id AND collocates.number = pairs.collocate
"""


def upgrade() -> None:
    for name, columns in {
        "counted_terms": [
            sa.Column("lemma", sa.Text(), nullable=False),
            sa.Column("pos", sa.Text(), nullable=False),
        ],
        "counted_labels": [
            sa.Column("relation", sa.Text(), nullable=False),
            sa.Column("preposition", sa.Text(), nullable=True),
            sa.Column("fused", sa.Boolean(), nullable=True),
            sa.Column("n", sa.BigInteger(), nullable=False),
        ],
    }.items():
        op.create_table(
            name,
            sa.Column("revision_id", sa.Integer(), nullable=False),
            sa.Column("number", sa.Integer(), nullable=False),
            *columns,
            sa.ForeignKeyConstraint(
                ["revision_id"],
                ["revisions.id"],
                name=op.f(f"fk_{name}_revision_id"),
                ondelete="CASCADE",
            ),
            sa.PrimaryKeyConstraint("revision_id", "number", name=op.f(f"pk_{name}")),
            sqlite_with_rowid=False,
        )
    key = ("revision_id", "node", "label", "collocate")
    op.create_table(
        "counted_pairs",
        *(sa.Column(name, sa.Integer(), nullable=False) for name in (*key, "f", "f1", "f2")),
        sa.PrimaryKeyConstraint(*key, name=op.f("pk_counted_pairs")),
        sqlite_with_rowid=False,
    )
    for statement in (*_FILL, _VIEW):
        op.execute(statement)
