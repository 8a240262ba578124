"""The names in requests, responses, downloads and stored data, compared with `snapshots/`."""

import csv
import html
import io
import json
import re
import tomllib
from urllib.parse import urlencode

import openpyxl
import polars as pl
import pytest
import rdflib
import sqlalchemy as sa
from lxml import etree

from app.core.access import ROLES
from app.core.app_context import AppContext
from app.runtime.settings import Settings
from app.web.application import create_application
from tests.contract.outlines import (
    build_field_outline,
    build_json_outline,
    build_url_outline,
    format_sections,
    iter_schema_outline,
)
from tests.contract.release_format import read_queue_order
from tests.contract.sample_installation import (
    ENTRY_PATH,
    PAIR,
    TAGGED_TEXT,
    build_document,
    populate_installation,
    send_request,
    upload_corpus,
)
from tests.cookie_clients import create_signed_in_client
from tests.corpus_builders import run_jobs
from tests.fixtures.app_context import build_site_url, create_api_client
from tests.route_requests import list_route_cases

API_PREFIX = "/api/v1"
REQUIRED_VALUES = PAIR | {
    "corpus": "parsed",
    "gold": "gold",
    "dictionary": "learners",
    "query": "decision",
    "measure": "log_dice",
    "partner": "final",
    "f": 1,
    "f1": 2,
    "f2": 2,
    "n": 9,
}
"""The value of each required parameter. Any other required id is 1."""

_PAIR_QUERY = PAIR | {"context": "syntactic"}
QUERIES_BY_VIEW = {
    "collocates": [{}, {"context": "L5R5"}],
    "collocation": [_PAIR_QUERY],
    "corrections": [{}, {"node": "decision"}],
    "difference": [{"other": "plan"}],
    "evaluation": [{}, {"by": "band"}],
    "key-collocations": [{"subcorpus": "law", "min_frequency": 1}],
    "keywords": [{"subcorpus": "law", "min_frequency": 1}],
    "lines": [_PAIR_QUERY],
    "lines/distribution": [_PAIR_QUERY],
    "lines/frequencies": [_PAIR_QUERY],
    "multiword": [_PAIR_QUERY],
    "multiword-lines": [_PAIR_QUERY],
    "sketch": [{}, {"node": "make", "subcorpus": "law", "grouped": True}],
    "tags": [{"corpus": "tagged"}],
    "/experiments/{experiment}": [
        {"table": name} for name in ("outcomes", "coverage", "n_best", "curves")
    ],
}
"""Optional parameters that fill a view's lists, by its path after the first parameter."""


@pytest.fixture(scope="module")
def sample_app_context(tmp_path_factory):
    app_context = AppContext(Settings(home=tmp_path_factory.mktemp("contract"), database_url=None))
    yield app_context
    app_context.database.engine.dispose()


@pytest.fixture(scope="module")
def sample_api(sample_app_context):
    """An admin's client. The corpus grows after an entry is finished, and one import is queued."""
    api = create_api_client(create_application(sample_app_context), sample_app_context, "admin")
    populate_installation(api, sample_app_context)
    dismissed_pair = PAIR | {"pos": "NOUN", "collocate": "defend"}
    send_request(api, "POST", "/dictionaries/learners/dismissals", dismissed_pair)
    version = send_request(api, "GET", ENTRY_PATH)["version"]
    send_request(api, "PATCH", ENTRY_PATH, {"status": "finished", "version": version})
    document = build_document("d", "news", 2020, [("overturn", "unjust", "decision")] * 4)
    upload_corpus(api, "parsed", {"d.conllu": document})
    copies = {"a.conllu": document, "b.conllu": document.replace("news", "law")}
    upload_corpus(api, "repeated", copies, repeats="all")
    run_jobs(sample_app_context)
    upload_corpus(api, "pending", {"a.vert": TAGGED_TEXT})
    create_signed_in_client(api.app, "admin")
    return api


@pytest.fixture(scope="module")
def routes(sample_api):
    ticks = send_request(sample_api, "GET", "/dictionaries/learners/ticks?node=decision")
    all_routes = list_route_cases(
        sample_api.app, REQUIRED_VALUES | {"part": ticks["items"][0]["part"]}
    )
    return sorted(all_routes, key=lambda route: (route.route, route.method))


def is_api_route(route):
    return route.route.startswith(API_PREFIX) or route.route in ("/healthz", "/metrics")


def iter_request_outline(route):
    """Yield the route's parameters and request body."""
    parameters = sorted(route.operation.get("parameters", []), key=lambda item: item["name"])
    if fields := [
        build_field_outline(item["name"], item["schema"], item.get("required"), route.schemas)
        for item in parameters
        if item["in"] != "path"
    ]:
        yield "parameters: " + " ".join(fields)
    for media_type, body in route.operation.get("requestBody", {}).get("content", {}).items():
        yield from (
            f"{media_type} {line}" for line in iter_schema_outline(body["schema"], route.schemas)
        )


def iter_view_requests(routes):
    """Yield `(title, route, query)` for each GET route and each of its queries."""
    for route in routes:
        if route.method == "GET" and route.operation and "{secret}" not in route.route:
            view = route.route.removeprefix(API_PREFIX).split("}/", 1)[-1]
            for query in QUERIES_BY_VIEW.get(view, [{}]):
                options = urlencode({name: query[name] for name in query if name not in PAIR})
                yield f"{route.route} {options}".rstrip(), route, query


def send_view_request(api, route, query):
    parameters = {name: value for name, value in query.items() if name != "corpus"}
    return route.send_request(api, parameters, **query)


def build_workbook_outline(content):
    workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    return [f"sheet {sheet.title}: {' '.join(next(sheet.values))}" for sheet in workbook]


def build_xml_outline(content):
    root = etree.fromstring(content)
    return sorted(
        {
            " ".join([etree.QName(element).localname, *sorted(element.attrib)])
            for element in root.iter(etree.Element)
        }
    )


def build_turtle_outline(content):
    graph = rdflib.Graph().parse(data=content, format="turtle")
    return sorted({*map(str, graph.predicates()), *map(str, graph.objects(None, rdflib.RDF.type))})


def test_api_requests(routes, assert_snapshot):
    sections = [
        (f"{route} {route.operation['operationId']}", iter_request_outline(route))
        for route in filter(is_api_route, routes)
    ]
    assert_snapshot("api_requests", format_sections(sections))


def test_api_response_schemas(routes, assert_snapshot):
    sections = []
    for route in filter(is_api_route, routes):
        for status, response in sorted(route.operation["responses"].items()):
            if status < "400":
                schema = response.get("content", {}).get("application/json", {}).get("schema", {})
                sections.append((f"{route} {status}", iter_schema_outline(schema, route.schemas)))
    assert_snapshot("api_response_schemas", format_sections(sections))


def test_page_requests(routes, assert_snapshot):
    sections = [
        (str(route), iter_request_outline(route)) for route in routes if not is_api_route(route)
    ]
    assert_snapshot("page_requests", format_sections(sections))


def test_json_keys_and_item_urls(sample_api, routes, assert_snapshot):
    sections = []
    for title, route, query in iter_view_requests(filter(is_api_route, routes)):
        response = send_view_request(sample_api, route, query)
        if response.headers["content-type"] == "application/json":
            sections.append(
                (f"{title} {response.status_code}", build_json_outline(response.json()))
            )
    assert_snapshot("json_responses", format_sections(sections))


def test_links_with_parameters_on_pages(sample_api, routes, assert_snapshot):
    sections = []
    for title, route, query in iter_view_requests(r for r in routes if not is_api_route(r)):
        response = send_view_request(sample_api, route, query)
        urls = re.findall(r'="(/(?!static/)[^"?]*\?[^"]+)"', response.text)
        outlines = sorted({build_url_outline(html.unescape(url)) for url in urls})
        sections.append((f"{title} {response.status_code}", outlines))
    assert_snapshot("page_links", format_sections(sections))


def test_spreadsheet_columns(sample_api, routes, assert_snapshot):
    sections = []
    for title, route, query in iter_view_requests(filter(is_api_route, routes)):
        if "text/csv" in route.operation["responses"].get("200", {}).get("content", {}):
            csv_response, excel_response = (
                send_view_request(sample_api, route, query | {"format": name}).raise_for_status()
                for name in ("csv", "xlsx")
            )
            header = next(csv.reader(io.StringIO(csv_response.content.decode("utf-8-sig"))))
            [sheet] = build_workbook_outline(excel_response.content)
            assert sheet.endswith(f": {' '.join(header)}"), f"{title}: CSV and Excel differ"
            file_name = csv_response.headers["content-disposition"].rpartition("'")[2]
            sections.append((f"{title} {file_name}", [sheet]))
    assert_snapshot("spreadsheets", format_sections(sections))


def test_dictionary_exports(sample_api, assert_snapshot):
    outliners = {
        "dmlex-json": lambda content: build_json_outline(json.loads(content)),
        "dmlex-xml": build_xml_outline,
        "tei-lex0": build_xml_outline,
        "ontolex": build_turtle_outline,
        "xlsx": build_workbook_outline,
    }
    sections = []
    for name, outline_content in outliners.items():
        response = sample_api.get(f"/dictionaries/learners/export?format={name}").raise_for_status()
        sections.append((name, outline_content(response.content)))
    assert_snapshot("dictionary_exports", format_sections(sections))


def test_random_queue_order(sample_api):
    """This order is that of every release. It is a literal, so that no update can change it."""
    assert ", ".join(read_queue_order(sample_api)) == (
        "take café, defend plan, make choice, make plan, reach plan, reach decision, "
        "defend decision, take plan, see bird, take decision, reach café, reach choice, "
        "make café, defend café, take choice, make decision, defend choice, eat apple"
    )


def test_public_names(sample_api, sample_app_context, assert_snapshot):
    prefix = Settings.model_config["env_prefix"]
    metrics = sample_api.get(build_site_url("/metrics")).text
    grammar = tomllib.loads(send_request(sample_api, "GET", "/corpora/parsed/grammar")["text"])
    view_columns = sa.inspect(sample_app_context.database.engine).get_columns("cooccurrences")
    names = {
        "environment": sorted(prefix + name.upper() for name in Settings.model_fields),
        "metrics": sorted(re.findall(r"# TYPE (firthian_\w+)", metrics)),
        "cookies": create_signed_in_client(sample_api.app, "admin").cookies,
        "measures": [
            item["name"] for item in send_request(sample_api, "GET", "/measures")["items"]
        ],
        "roles": ROLES,
        "cooccurrences": [column["name"] for column in view_columns],
    }
    sections = [(title, [" ".join(values)]) for title, values in names.items()]
    assert_snapshot("names", format_sections([*sections, ("grammar", build_json_outline(grammar))]))


def test_stored_columns_and_keys(sample_api, sample_app_context, assert_snapshot):
    metadata, sections = sa.MetaData(), []
    with sample_app_context.database.engine.connect() as connection:
        metadata.reflect(connection)
        for table_name, table in sorted(metadata.tables.items()):
            lines = [" ".join(sorted(table.columns.keys()))]
            for name, column in sorted(table.columns.items()):
                values = connection.scalars(sa.select(column).where(column.is_not(None))).all()
                lines += [f"{name} {line}" for line in build_stored_values_outline(column, values)]
            sections.append((table_name, lines))
    assert_snapshot("storage", format_sections(sections))


def build_stored_values_outline(column, values):
    """Return a JSON column's keys, a Parquet column's schemas, or an enumeration's values."""
    if isinstance(column.type, sa.JSON):
        return build_json_outline(*values)
    if column.name in ("kind", "state", "action", "origin", "draw", "circle", "status"):
        return [f"values: {' '.join(sorted(set(values)))}"]
    files = [value for value in values if isinstance(value, bytes) and value.startswith(b"PAR1")]
    return sorted({f"Parquet: {' '.join(pl.read_parquet_schema(file))}" for file in files})
