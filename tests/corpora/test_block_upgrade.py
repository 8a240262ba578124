"""Migration of blocks that hold a whole token table, and of file names in NFD."""

import io

import polars as pl
import sqlalchemy as sa

from app.core.app_context import AppContext
from app.corpora.revisions import iter_stored_blocks
from app.db.corpora import StoredBlock, StoredDocument
from app.db.imports import SourceFile
from app.web.application import create_application
from tests.corpora.counts import fetch_object_counts
from tests.corpora.test_erasure import SECRET, copy_to_old_schema, find_tables_with_secret
from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import create_api_client

MULTIWORD_SENTENCE = (
    "1-2\tcannot\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tcan\tcan\tAUX\tMD\t_\t0\troot\t_\t_\n"
    "2\tnot\tnot\tPART\tRB\tPolarity=Neg\t1\tadvmod\t_\t_\n\n"
)
FILES = {
    "a.conllu": build_verb_object("make", "decision") * 2 + MULTIWORD_SENTENCE,
    "café.conllu": build_verb_object("take", "decision"),
    "c.conllu": f"# newdoc id = letter\n{build_verb_object(SECRET, 'decision')}"
    f"# newdoc id = note\n{build_verb_object('reach', 'decision')}",
}


def read_token_tables(app_context):
    with app_context.database.read() as session:
        block_ids = session.scalars(sa.select(StoredBlock.id).order_by(StoredBlock.id)).all()
    blocks = iter_stored_blocks(app_context, block_ids)
    return dict(zip(block_ids, (block.tokens.to_table() for block in blocks), strict=True))


def test_the_upgrade_packs_blocks_and_normalizes_file_names(settings, tmp_path):
    source = AppContext(settings.model_copy(update={"home": tmp_path / "a", "database_url": None}))
    load_corpus(source, "c", FILES)
    expected_tables = read_token_tables(source)
    first_id, _, last_id = expected_tables
    with source.database.write() as session:
        # The second block stays packed, so that one read combines converted and imported blocks.
        for block_id in (first_id, last_id):
            expected_tables[block_id].write_parquet(file := io.BytesIO(), statistics=False)
            block = sa.update(StoredBlock).filter_by(id=block_id)
            session.execute(block.values(data=file.getvalue(), types=None))
        session.execute(sa.update(StoredDocument).filter_by(name="letter").values(removed=True))
        source_file = sa.update(SourceFile).filter_by(name="café.conllu")
        assert session.execute(source_file.values(name="cafe\u0301.conllu")).rowcount == 1
    copy_to_old_schema(source.database, settings).engine.dispose()

    app_context = AppContext(settings)
    tables = read_token_tables(app_context)
    assert tables.keys() == expected_tables.keys()
    assert pl.concat(tables.values()).equals(pl.concat(expected_tables.values()))
    assert "blocks" in find_tables_with_secret(app_context.database.engine)

    api = create_api_client(create_application(app_context), app_context, "admin")
    assert api.post("/corpora/c/removals", json={"files": ["café.conllu"]}).status_code == 202
    run_jobs(app_context)
    assert fetch_object_counts(api) == {"make": 2, "reach": 1}
    assert find_tables_with_secret(app_context.database.engine) == set()
    app_context.database.engine.dispose()
