"""Every spreadsheet download, compared with the JSON of the same request."""

import csv
import io
from collections import ChainMap
from datetime import datetime

import openpyxl
import pytest

from app.core import spreadsheets
from app.core.spreadsheets import URL_COLUMN, escape_formula
from app.corpora.headwords import Headword, HeadwordList
from tests.corpus_builders import build_conllu, load_corpus
from tests.fixtures.app_context import sqlite_only
from tests.speeches import load_speeches

EXTRA_PARAMETERS = {
    "sketch": {"examples": 2, "grouped": True},
    "multiword": {"examples": 2},
    "multiword-lines": {"partner": "good"},
    "collocates": {"min_frequency": 1},
    "keywords": {"reference": "news", "min_frequency": 1},
    "key-collocations": {"reference": "news", "min_frequency": 1},
    "ngrams": {"min_frequency": 1},
    "difference": {"other": "choice", "min_frequency": 1},
    "graph": {"min_frequency": 1},
}


def read_csv(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def read_xlsx(content):
    sheets = openpyxl.load_workbook(io.BytesIO(content)).worksheets
    return [list(row) for sheet in sheets for row in sheet.values]


def flatten_item(item):
    """Return the fields of `item`, plus those that a download derives from its nested values."""
    cells = item | item.get("scores", {})
    for example_number, line in enumerate([*item.get("examples", []), None, None], 1):
        cells[f"example_{example_number}"] = line and line["left"] + line["node"] + line["right"]
        cells[f"source_{example_number}"] = line and line["document"]["name"]
    if document := item.get("document"):
        cells["document"] = document["name"]
        cells |= {f"document.{name}": value for name, value in document["metadata"].items()}
    for side in ("first", "second"):
        if side in item:
            cells[f"{side}_f"] = (item[side] or {"f": 0})["f"]
            cells[f"{side}_log_dice"] = item[side] and item[side]["score"]
    if "contexts" in item:
        cells["contexts"] = ", ".join(context["collocate"] for context in item["contexts"])
    return cells | {f"metadata.{name}": value for name, value in item.get("metadata", {}).items()}


def list_expected_rows(view, data):
    """Return one mapping for each row of the download of `view`, built from its JSON `data`."""
    if view in ("sketch", "difference", "multiword"):
        return [
            flatten_item(item) | {"panel": panel["heading"], "node": member.get("node")}
            for member in data.get("members", [data])
            for panel in member["panels"]
            for item in panel["items"]
        ]
    match view:
        case "graph":
            return [
                flatten_item(edge["item"]) | {"node": source["word"], "node_pos": source["pos"]}
                for edge in data["edges"]
                for source in [data["words"][edge["source"]]]
            ]
        case "collocation":
            examples = map(flatten_item, [{"examples": [line]} for line in data["examples"]])
            return [
                data["item"] | {"example": cells["example_1"], "document": cells["source_1"]}
                for cells in examples
            ]
        case "frequencies":
            return [
                item | dict(zip(data["by"], item["values"], strict=True)) for item in data["items"]
            ]
        case "distribution":
            return [*data["periods"], *filter(None, [data["undated"]]), *data["parts"]]
        case "metadata":
            return [
                item | {"field": field["name"]}
                for field in data["fields"]
                for item in field["items"]
            ]
        case "statistics":
            sizes = [{"name": k, "count": v} for k, v in data.items() if isinstance(v, int)]
            return sizes + [
                {"name": name, "count": count}
                for name, count in [
                    *data["set_aside"].items(),
                    *((item["pos"], item["tokens"]) for item in data["parts_of_speech"]),
                    *((item["pos"], item["lemmas"]) for item in data["parts_of_speech"]),
                    *data["relations"].items(),
                ]
            ]
        case "agreement":
            return [data, *data["pairs"]]
        case "evaluation":
            return [series | series["parts"] for series in data["series"]]
        case "evidence":
            return data["pieces"] + [
                {"value": neighbour["f"]}
                for word in data["words"]
                for neighbour in word["neighbours"]
            ]
    return list(map(flatten_item, data["items"]))


def format_cell(value):
    """Return the CSV text of the JSON `value`."""
    return "" if value is None else str(escape_formula(value))


def normalize_dates(cells):
    return {
        name: datetime.fromisoformat(cell) if name.endswith("_at") and cell else cell
        for name, cell in cells.items()
    }


@sqlite_only
def test_every_download_has_the_cells_of_its_json_and_its_own_url(route_cases, api):
    compared_views = set()
    for case in route_cases:
        content = case.operation.get("responses", {}).get("200", {}).get("content", {})
        if case.method != "GET" or "text/csv" not in content or case.route.endswith("/export"):
            continue
        view = case.route.rpartition("/")[2]
        parameters = EXTRA_PARAMETERS.get(view, {})
        if not (response := case.send_request(api, parameters)).is_success:
            assert view not in EXTRA_PARAMETERS, response.text
            continue
        data = response.json()
        download = case.send_request(api, parameters | {"format": "csv"}).content
        header, *rows = read_csv(download)
        assert len(header) > 1, f"{case} has no header"
        assert {len(row) for row in rows} <= {len(header)}, f"{case} has rows of another length"

        workbook = read_xlsx(case.send_request(api, parameters | {"format": "xlsx"}).content)
        assert workbook[0] == header
        for values, texts in zip(workbook[1:], rows, strict=True):
            for value, text in zip(values[:-1], texts[:-1], strict=True):
                if type(value) in (int, float):
                    assert value == pytest.approx(float(text)), str(case)
                else:
                    assert ("" if value is None else str(escape_formula(value))) == text, str(case)
        if rows:
            assert header[-1] == URL_COLUMN
            assert api.get(rows[0][-1]).content == download, str(case)

        if view == "{experiment}":
            # Its tables are derived from the findings, and are tested with the experiments.
            continue
        context = ChainMap({"node_pos": data.get("pos")}, data, data.get("settings") or {})
        for row, item in zip(rows, list_expected_rows(view, data), strict=True):
            expected = context.new_child(item)
            cells = {
                name: cell
                for name, cell in zip(header, row, strict=True)
                if name in expected and not isinstance(expected[name], list | dict)
            }
            assert normalize_dates(cells) == normalize_dates(
                {name: format_cell(expected[name]) for name in cells}
            ), str(case)
            assert cells, str(case)
            compared_views.add(view)
    assert compared_views >= {*EXTRA_PARAMETERS, "lines", "candidates", "words"} - {
        "multiword-lines"
    }


@sqlite_only
def test_an_empty_download_has_the_header_of_a_full_one(app_context, api):
    load_speeches(app_context)
    sentence = "make make VERB 0 root\nfinal final ADJ 3 amod\ndecision decision NOUN 1 obj"
    load_corpus(app_context, "speeches", build_conllu(sentence) * 2)
    for view, empty_filter in [
        ("sketch?node=make&examples=2&grouped=true&measure=mi", "min_frequency=99"),
        ("collocates?node=make&beside=mi,dice", "min_frequency=99"),
        ("multiword?node=make&collocate=decision&names=true", "min_frequency=99"),
        ("difference?node=make&other=take", "min_frequency=99"),
        ("graph?node=make", "min_frequency=99"),
        ("concordance?query=make", "offset=99"),
        ("lines?node=make&collocate=decision", "offset=99"),
        ("concordance/frequencies?query=make&by=lemma,doc.party", "offset=99"),
        ("concordance/collocates?query=make", "min_frequency=99"),
        ("words?layer=form", "pattern=none"),
        ("ngrams?n=2", "pattern=none"),
        ("keywords?subcorpus=party=Left", "pattern=none"),
        ("key-collocations?subcorpus=party=Left", "pattern=none"),
    ]:
        url = f"/corpora/speeches/{view}"
        header, *rows = read_csv(api.get(f"{url}&format=csv").content)
        assert rows, view
        assert read_csv(api.get(f"{url}&{empty_filter}&format=csv").content) == [header]
        assert read_xlsx(api.get(f"{url}&{empty_filter}&format=xlsx").content) == [header]


def test_a_sketch_row_with_fewer_examples_keeps_its_columns(treebank_api):
    url = "/corpora/gum/sketch?node=time&pos=NOUN&examples=2&min_frequency=1"
    items = [item for panel in treebank_api.get(url).json()["panels"] for item in panel["items"]]
    header, *rows = read_csv(treebank_api.get(f"{url}&format=csv").content)
    assert {len(item["examples"]) for item in items} == {1, 2}
    assert [float(row[header.index("log_dice")]) for row in rows] == [
        item["scores"]["log_dice"] for item in items
    ]


@pytest.mark.parametrize(
    "prefix", ["", " ", "  ", "\t", "\n", "\r\n", "\xa0", "\u3000", "\ufeff", "' "]
)
@pytest.mark.parametrize("sign", "=+-@\uff1d")
def test_a_formula_is_escaped_after_invisible_characters(prefix, sign):
    assert escape_formula(f"{prefix}{sign}1+1") == f"'{prefix}{sign}1+1"


def test_other_cells_are_not_escaped():
    cells = [" a=1", "'tis", " ", "", -1, None]
    assert list(map(escape_formula, cells)) == cells


@pytest.mark.parametrize(("row_count", "sheet_sizes"), [(0, [1]), (2, [3]), (5, [3, 3, 2])])
def test_rows_continue_on_the_next_sheet(monkeypatch, row_count, sheet_sizes):
    monkeypatch.setattr(spreadsheets, "MAX_SHEET_ROWS", 3)
    items = [Headword(word="a", pos=None, frequency=1)] * row_count
    content = b"".join(
        spreadsheets.to_xlsx(HeadwordList(corpus="c", revision="r", total=row_count, items=items))
    )
    assert [sheet.max_row for sheet in openpyxl.load_workbook(io.BytesIO(content))] == sheet_sizes


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("=1+1", "=1+1"),
        ("{=1+1}", "{=1+1}"),
        ("https://example.org/", "https://example.org/"),
        ("007", "007"),
        ("a\x01b\r\nc", "a\ufffdb\nc"),
        pytest.param("a" * 40_000, "a" * 32_767, id="over the cell limit"),
        (float("nan"), None),
        (float("-inf"), None),
        (True, True),
    ],
)
def test_a_workbook_cell_is_plain_data_and_keeps_the_rest_of_its_row(value, expected):
    sheet = spreadsheets.Sheet(["value", "next"], [[value, 1]])
    spreadsheets.write_workbook(file := io.BytesIO(), {"Words": sheet})
    cell, next_cell = openpyxl.load_workbook(file)["Words"][2]
    assert (cell.value, cell.hyperlink, next_cell.value) == (expected, None, 1)
    assert cell.data_type != "f"
