"""Sample data with one record of every type, and a request for each route of the application."""

import re
from dataclasses import dataclass

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from app.web.routers import PAGE_ROUTERS
from tests.corpus_builders import build_conllu, build_verb_object, load_corpus, run_jobs

MARKUP = "zz\"'><zz>"
"""Text that would break out of an HTML attribute or element if it were rendered unescaped."""

CORPUS, GOLD, DICTIONARY = "zzcorpus", "zzgold", "zzdictionary"
"""These names and their contents contain "zz", so that a leak is detectable in a response."""

PAIR = {"node": "decision", "node_pos": "NOUN", "collocate": MARKUP, "collocate_pos": "VERB"}
PAIR |= {"relation": "object", "node_slot": "dependent"}

PARAMETER_VALUES = PAIR | {
    "corpus": CORPUS,
    "reference": "news",
    "gold": GOLD,
    "dictionary": DICTIONARY,
    "query": "decision",
    "other": "choice",
    "measure": "log_dice",
    "name": "sample",
    "f": 1,
    "f1": 2,
    "f2": 2,
    "n": 9,
}
"""The value to send for each required parameter, by name. Others get a default for their type."""

_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_TYPE_DEFAULTS = {"string": "a", "integer": 1, "number": 1, "boolean": True}


def create_sample_data(app_context, api):
    """Create one record of every type, with id 1 and with `MARKUP` in its user-supplied text.

    Return `PARAMETER_VALUES` plus the ids that are only known after creation.
    """
    text = f"# newdoc id = {MARKUP}\n# meta::genre = {MARKUP}\n" + "".join(
        build_conllu(f"""
            {subject} {subject} PRON 2 nsubj
            {verb} {verb} VERB 0 root
            {adjective} {adjective} ADJ 4 amod
            {noun} {noun} NOUN 2 obj
            . . PUNCT 2 punct
        """)
        for subject in ("We", "They", "You")
        for verb, noun in [(MARKUP, "decision"), (MARKUP, "choice"), ("see", MARKUP), ("see", "it")]
        for adjective in (MARKUP, "good")
    )
    load_corpus(
        app_context, CORPUS, {f"{MARKUP}.conllu": text, f"{MARKUP}2.conllu": f"1\t{MARKUP}\n"}
    )
    load_corpus(app_context, "news", build_verb_object("make", "decision", 3))
    corpus_path = f"/corpora/{CORPUS}"
    candidate = {name.replace("node_pos", "pos"): value for name, value in PAIR.items()}
    for method, path, body in [
        ("PATCH", corpus_path, {"description": MARKUP}),
        ("POST", "/gold", {"name": GOLD, "guidelines": MARKUP}),
        ("PUT", f"{corpus_path}/gold", {"gold": GOLD}),
        (
            "POST",
            f"{corpus_path}/judgements",
            PAIR | {"accepted": True, "note": MARKUP, "reason": MARKUP},
        ),
        ("POST", "/lists", {"name": "zzlist", "corpus": CORPUS}),
        ("POST", "/lists/1/queues", {}),
        ("POST", "/experiments", {"name": "zzexperiment", "gold": GOLD, "corpora": [CORPUS]}),
        ("POST", "/dictionaries", {"name": DICTIONARY, "corpus": CORPUS}),
        ("POST", f"/dictionaries/{DICTIONARY}/ticks", candidate),
        ("POST", "/tokens", {"label": MARKUP}),
    ]:
        response = api.request(method, path, json=body)
        assert response.is_success, (path, response.text)
        run_jobs(app_context)
    (ticked_item,) = api.get(f"/dictionaries/{DICTIONARY}/ticks?node=decision").json()["items"]
    entry_path = f"/dictionaries/{DICTIONARY}/entries/1"
    for path in (f"{entry_path}/parts/{ticked_item['part']}", entry_path):
        api.patch(
            path, json={"note": MARKUP, "version": api.get(entry_path).json()["version"]}
        ).raise_for_status()
    return PARAMETER_VALUES | {"part": ticked_item["part"]}


@dataclass(frozen=True)
class RouteCase:
    """One method of one route, with its OpenAPI operation and the values for its parameters."""

    method: str
    route: str
    endpoint: object
    operation: dict
    schemas: dict
    values: dict

    def __str__(self):
        return f"{self.method} {self.route}"

    def send_request(self, client, parameters=(), fields=(), **values):
        """Send the required values, query `parameters` and JSON `fields`; return the response.

        `values` override the values of required parameters by name.
        """
        values = self.values | values
        arguments = {
            parameter["name"]: self._build_sample_value(
                parameter["schema"], parameter["name"], values
            )
            for parameter in self.operation.get("parameters", [])
            if parameter.get("required")
        }
        path = re.sub(r"{(\w+)}", lambda match: str(arguments.pop(match[1], "a")), self.route)
        body = {}
        for media_type, content in self.operation.get("requestBody", {}).get("content", {}).items():
            sample = self._build_sample_value(content["schema"], "", values)
            if media_type == "application/json":
                body = {"json": sample | dict(fields) if fields else sample}
            else:
                files = {name: ("a.csv", b"a") for name in sample if name.startswith("file")}
                body = {"data": {k: v for k, v in sample.items() if k not in files}, "files": files}
        arguments.update(parameters)
        return client.request(self.method, f"http://testserver{path}", params=arguments, **body)

    def _build_sample_value(self, schema, name, values):
        """Return a value for the JSON `schema`, using `values[name]` for a scalar if present."""
        if "$ref" in schema:
            return self._build_sample_value(
                self.schemas[schema["$ref"].rpartition("/")[2]], name, values
            )
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return self._build_sample_value(choices[0], name, values)
        if schema.get("type") == "array":
            return [self._build_sample_value(schema.get("items", {}), name, values)]
        if schema.get("type") == "object":
            fields = schema.get("required", [])
            return {
                field_name: self._build_sample_value(
                    schema["properties"][field_name], field_name, values
                )
                for field_name in fields
            }
        if name in values:
            return values[name]
        return (
            schema["enum"][0] if "enum" in schema else _TYPE_DEFAULTS.get(schema.get("type"), "a")
        )


def list_route_cases(application, values):
    """Return a `RouteCase` for each route and method of `application`.

    GET comes first, and PATCH and DELETE last, so that each request's target still exists.
    """
    pages = FastAPI(generate_unique_id_function=lambda route: route.name + route.path)
    for router in PAGE_ROUTERS:
        pages.include_router(router)
    documents, route_cases = (application.openapi(), pages.openapi()), []
    for route in iter_route_contexts(application.routes):
        path = route.path_format.replace("{path}", "swagger-ui.css")
        document = next(
            (
                openapi_document
                for openapi_document in documents
                if path in openapi_document["paths"]
            ),
            documents[0],
        )
        for method in sorted(set(route.methods or ["GET"]) - {"HEAD"}):
            operation = document["paths"].get(path, {}).get(method.lower(), {})
            schemas = document["components"]["schemas"]
            route_cases.append(RouteCase(method, path, route.endpoint, operation, schemas, values))
    return sorted(
        route_cases, key=lambda case: (_METHODS.index(case.method), -case.route.count("/"))
    )
