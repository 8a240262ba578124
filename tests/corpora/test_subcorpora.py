import pytest

from app.index.metadata import DocumentMetadata
from tests.fixtures.app_context import build_site_url, sqlite_only
from tests.speeches import load_speeches

CORPUS_PATH = "/corpora/speeches"


def fetch_signatures(api, corpus, **parameters):
    """Return [collocate, f, f1, f2, n] for each collocate of "decision" in `corpus`."""
    result = api.get(
        f"/corpora/{corpus}/collocates", params={"node": "decision"} | parameters
    ).json()
    return [[item[key] for key in ("collocate", "f", "f1", "f2", "n")] for item in result["items"]]


def test_a_saved_subcorpus_counts_like_a_corpus_of_its_texts(app_context, api, create_client):
    load_speeches(app_context)
    load_speeches(app_context, "left", "ac")
    new_subcorpus = {"name": "The left", "definition": 'party="Left"'}
    assert (
        create_client("reader").post(f"{CORPUS_PATH}/subcorpora", json=new_subcorpus).status_code
        == 403
    )
    assert api.post(f"{CORPUS_PATH}/subcorpora", json=new_subcorpus).json() == new_subcorpus | {
        "documents": 2,
        "tokens": 50,
    }
    assert api.post(f"{CORPUS_PATH}/subcorpora", json=new_subcorpus).status_code == 409
    assert api.get(f"{CORPUS_PATH}/subcorpora").json()["total"] == 1
    for context in ("syntactic", "dependency", "L5R5", "sentence"):
        subcorpus_signatures = fetch_signatures(
            api, "speeches", context=context, subcorpus="The left"
        )
        assert subcorpus_signatures == fetch_signatures(api, "left", context=context)
        assert subcorpus_signatures != fetch_signatures(api, "speeches", context=context)

    sketch = api.get(
        f"{CORPUS_PATH}/sketch", params={"node": "make", "subcorpus": "The left"}
    ).json()
    assert (sketch["subcorpus"], sketch["subcorpus_definition"]) == tuple(new_subcorpus.values())
    collocates = api.get(
        f"{CORPUS_PATH}/collocates", params={"node": "take", "subcorpus": "The left"}
    ).json()
    assert [
        api.get(build_site_url(item["lines"])).json()["total"] for item in collocates["items"]
    ] == [1]

    assert api.delete(f"{CORPUS_PATH}/subcorpora/The left").status_code == 204
    response = api.get(f"{CORPUS_PATH}/sketch", params={"node": "make", "subcorpus": "The left"})
    assert response.status_code == 404


@sqlite_only
def test_definitions_as_users_type_them(app_context, api):
    load_speeches(app_context)
    for definition, tokens in {
        "party=Left": 50,
        'Party="left"%c & date>=1990': 30,
        'date<="1991-07"': 70,
        "date>1991-07-12": 30,
        'date="1989.*" | name="b"': 70,
        '!(party="Left")': 50,
    }.items():
        assert (
            api.get(f"{CORPUS_PATH}/metadata", params={"subcorpus": definition}).json()["tokens"]
            == tokens
        )
    for definition, message in {
        'prty="Left"': "Did you mean party?",
        'party="Left" and date>1': 'Try: party="Left" & date>1',
        'party="None"': "No document",
        "Left": "has no subcorpus 'Left'",
    }.items():
        assert (
            message
            in api.get(f"{CORPUS_PATH}/metadata", params={"subcorpus": definition}).json()["detail"]
        )
    fields = {field["name"]: field for field in api.get(f"{CORPUS_PATH}/metadata").json()["fields"]}
    assert fields["date"]["range"] == [1989, 1991]
    assert fields["party"]["items"][0] == {"value": "Left", "documents": 2, "tokens": 50}


@pytest.mark.parametrize(
    ("date", "month", "year"),
    [
        ("1999", "", "1999"),
        ("1999-03-04T10:00", "1999-03", "1999"),
        ("19990304", "1999-03", "1999"),
        ("4.3.1999", "1999-03", "1999"),
        ("03/04/1999", "", "1999"),
        ("March 4, 1999", "1999-03", "1999"),
        ("36223", "1999-03", "1999"),
        ("123456", "", ""),
    ],
)
def test_dates(date, month, year):
    field = DocumentMetadata([{"date": date}]).fields["date"]
    assert (field.format_periods("month")[0], field.format_periods("year")[0]) == (month, year)
