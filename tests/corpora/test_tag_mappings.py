"""Unmapped tags stop an import, and a mapping table continues it or changes the corpus later."""

import io

import openpyxl
import pytest

from app.corpora.tag_mappings import read_tag_mapping
from app.runtime.errors import InvalidInputError
from tests.corpus_builders import load_corpus, run_jobs
from tests.fixtures.app_context import sqlite_only

PENN = "She PRP she|makes VBZ make|big JJ big|plans NNS plan|. . ."
CUSTOM = "She PRN she|makes VRB make|big ADJV big|plans SB plan|. . ."
TABLE = b"tag,upos\nPRN,PRON\nVRB,VERB\nADJV,ADJ\nSB,NOUN\n"


def build_vertical(*sentences):
    return "".join(
        f"<s>\n{text.replace(' ', '\t').replace('|', '\n')}\n</s>\n" for text in sentences
    )


def count_hits(api, query):
    return api.get("/corpora/c/concordance", params={"query": query}).json()["total"]


def get_collocates(api, node):
    items = api.get("/corpora/c/collocates", params={"node": node}).json()["items"]
    return {(item["relation"], item["collocate"]) for item in items}


def get_mapping(api):
    return {item["tag"]: item["upos"] for item in api.get("/corpora/c/tags").json()["items"]}


def upload_tag_mapping(api, app_context, table):
    """Upload the tag mapping `table` to the corpus `c`, run all jobs, and return the job's JSON."""
    job = api.post("/corpora/c/tags", files={"file": ("tags.csv", table)}).raise_for_status().json()
    run_jobs(app_context)
    return api.get(f"/jobs/{job['id']}").json()


def test_a_stopped_import_names_its_tags_and_continues_with_a_table(
    app_context, api, create_client
):
    job = load_corpus(app_context, "c", {"a.vrt": build_vertical(CUSTOM, CUSTOM)})
    assert job.state == "failed"
    assert job.error.startswith("80.0% of the tokens")
    assert "PRN (2), VRB (2), ADJV (2), SB (2)." in job.error
    tags = api.get("/corpora/c/tags").json()
    assert (tags["tagset"], tags["unmapped_tokens"], tags["stopped_imports"]) == (None, 8, [job.id])
    assert (tags["items"][0]["tag"], tags["items"][0]["examples"]) == ("ADJV", ["big"])
    assert create_client("reader").get("/corpora/c/tags").json()["items"] == []

    retried = upload_tag_mapping(api, app_context, b"SB;noun\nVRB;verb\n")
    assert (retried["state"], retried["unmapped_tags"]) == ("failed", {"PRN": 2, "ADJV": 2})
    retried = upload_tag_mapping(api, app_context, b"PRN;PRON\nADJV;ADJ\n")
    assert (retried["id"], retried["state"], retried["unmapped_tags"]) == (job.id, "done", {})
    assert get_collocates(api, "plan") == {("object", "make"), ("modifier", "big")}
    assert "\tplan\tNOUN\tSB\t" in api.get("/corpora/c/export").text


@sqlite_only
@pytest.mark.parametrize(("unmapped_count", "state"), [(5, "done"), (6, "failed")])
def test_the_limit_is_five_percent(app_context, unmapped_count, state):
    text = "dog\tNN\tdog\n" * (100 - unmapped_count) + "dog\tQQ\tdog\n" * unmapped_count
    job = load_corpus(app_context, "c", {"a.vrt": text})
    assert (job.state, job.unmapped_tags) == (state, {"QQ": unmapped_count})


@sqlite_only
@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("a.vrt", "Dogs\nbark\n", "word"),
        ("a.vrt", "ad\tFW\tad\nhoc\tFW\thoc\n", None),
        ("a.vrt", "the\tq1\tthe-x\ndogs\tq2\tdog-n\n", "word,tag,lempos"),
        ("a.conllu", "1\tad\tad\tX\tq1\t_\t0\troot\t_\t_\n", None),
    ],
)
def test_missing_tags_and_intended_x_are_not_unmapped(app_context, name, text, columns):
    job = load_corpus(app_context, "c", {name: text}, columns=columns)
    assert (job.state, job.unmapped_tags) == ("done", {})


def test_a_table_comes_with_the_upload_and_shows_in_the_preview(app_context, api):
    files = [
        ("files", ("a.vrt", build_vertical(CUSTOM))),
        ("files", ("b.vrt", build_vertical(PENN))),
        ("tag_mapping", ("tags.csv", TABLE.removesuffix(b"SB,NOUN\n"))),
    ]
    job = api.post("/corpora/c/imports", data={"language": "en", "preview": "true"}, files=files)
    job_url = f"/jobs/{job.json()['id']}"
    custom, penn = api.get(f"{job_url}/preview").json()["files"]
    assert (custom["tagset"], custom["unmapped_fraction"]) == (None, 0.2)
    assert [token["upos"] for token in custom["tokens"]] == ["PRON", "VERB", "ADJ", "X", "PUNCT"]
    assert [tag["tag"] for tag in custom["tags"] if tag["upos"] is None] == ["SB"]
    assert (penn["tagset"], penn["unmapped_fraction"]) == ("Penn Treebank", 0)
    assert ("NNS", "NOUN") in [(tag["tag"], tag["upos"]) for tag in penn["tags"]]
    upload_tag_mapping(api, app_context, b"SB,NOUN")
    api.post(f"{job_url}/start").raise_for_status()
    run_jobs(app_context)
    assert count_hits(api, '[upos="NOUN"]') == 2


@sqlite_only
def test_a_bad_table_refuses_the_upload(api):
    files = {"files": ("a.vrt", build_vertical(CUSTOM)), "tag_mapping": ("t.csv", b"SB,NUON")}
    response = api.post("/corpora/c/imports", data={"language": "en"}, files=files)
    assert "t.csv: Line 1: 'NUON' is not a part of speech" in response.json()["detail"]
    assert api.get("/corpora").json()["total"] == 0


def test_a_table_changes_an_imported_corpus_and_can_be_removed(app_context, api, create_client):
    load_corpus(
        app_context,
        "c",
        {"a.vrt": build_vertical(PENN, "It PRP it|is VBZ be", "It PRP it|is VBZ be")},
    )
    revision = api.get("/corpora/c").json()["revision"]
    for file_format in ("csv", "xlsx"):
        download = api.get("/corpora/c/tags", params={"format": file_format}).content
        assert upload_tag_mapping(api, app_context, download)["state"] == "done"
    assert api.get("/corpora/c").json()["revision"] == revision

    update = {"items": [{"tag": "JJ", "upos": "NOUN"}, {"tag": "VBZ", "upos": "VERB"}]}
    assert create_client("lexicographer").patch("/corpora/c/tags", json=update).status_code == 403
    api.patch("/corpora/c/tags", json=update).raise_for_status()
    assert not api.get("/corpora/c/tags").json()["counted"]
    run_jobs(app_context)
    assert get_collocates(api, "plan") == {("object", "make"), ("noun_modifier", "big")}
    assert count_hits(api, '[upos="AUX"]') == 2
    api.delete("/corpora/c/tags")
    run_jobs(app_context)
    assert get_mapping(api)["JJ"] == "ADJ"


def build_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"tag,upos\nPOS,PART\n12,NOUN\n-LRB-,PUNCT\n",
        b"POS\tPART\n12\tNOUN\n-LRB-\tPUNCT",
        b"POS PART\n12   NOUN\n-LRB- PUNCT",
        b"tag upos\nPOS PART\n12   NOUN\n-LRB- PUNCT",
        b"\xef\xbb\xbfsep=;\r\nMy tags;;\r\n;;\r\nUPOS;Note;Tag\r\nparticle;;POS\r\n"
        b"Noun ;a;12\r\n;;QQ\r\npunct;;'-LRB-\r\nNOUN;;12\r\n",
        "Tag\tPOS\nPOS\tPART\n12\tNOUN\n-LRB-\tPUNCT\n".encode("utf-16"),
        b"pos,upos\nPOS,PART\n12,NOUN\n-LRB-,.\n",
        build_workbook(["Tag", "Part of speech"], ["POS", "PART"], [12, "n."], ["-LRB-", "PUNCT"]),
    ],
    ids=["csv", "no header", "spaces", "spaces and header", "excel", "utf-16", "pos", "xlsx"],
)
def test_tables_as_users_save_them(content):
    expected = {"POS": "PART", "12": "NOUN", "-LRB-": "PUNCT"}
    assert read_tag_mapping("tags", io.BytesIO(content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,NOUN\na,VERB", "Line 2: The tag 'a' is mapped to both NOUN and VERB"),
        (b"tag,upos\n,NOUN", "Line 2: This row has the part of speech NOUN but no tag"),
        (b"tag,upos,tokens\na,,4", "No row maps a tag"),
        (b"Etikett,Wortart\na,NOUN", "name the columns tag and upos"),
        (b"", "empty"),
    ],
)
def test_bad_tables_name_the_cause(content, message):
    with pytest.raises(InvalidInputError, match=message):
        read_tag_mapping("tags", io.BytesIO(content))


def test_an_abandoned_import_does_not_block_later_changes(app_context, api):
    files = {"files": ("a.vrt", build_vertical(CUSTOM))}
    load_corpus(app_context, "c", dict(files.values()))
    api.post("/corpora/c/imports", files=files | {"tag_mapping": ("tags.csv", TABLE)})
    run_jobs(app_context)
    abandoned = load_corpus(app_context, "c", {"b.vrt": build_vertical(CUSTOM.replace("SB", "QQ"))})
    assert api.get("/corpora/c/tags").json()["stopped_imports"] == [abandoned.id]
    job = upload_tag_mapping(api, app_context, b"SB,PROPN")
    assert (job["kind"], job["state"]) == ("recount", "done")
    assert count_hits(api, '[upos="PROPN"]') == 1
