"""Text outlines of JSON values, JSON schemas and URLs: their names, without their data."""

import json
import re
from collections import defaultdict
from urllib.parse import parse_qs, urlsplit

_URL_START = re.compile(r"(http://testserver)?/\w")


def is_url(value):
    return isinstance(value, str) and bool(_URL_START.match(value))


def parse_url(url):
    """Return the path and the query parameters, whose order is not significant."""
    parts = urlsplit(url)
    return parts.path, parse_qs(parts.query, keep_blank_values=True)


def build_url_outline(url):
    """Return the path, with `N` for each id, and the sorted names of the query parameters."""
    path, parameters = parse_url(url)
    return f"{re.sub(r'(?<=/)\d[^/]*', 'N', path)}?{'&'.join(sorted(parameters))}".rstrip("?")


def build_json_outline(*values):
    """Return a line for each JSON path in `values`, with the union of its keys or URL outlines.

    A key that starts with a digit is an id, and appears as `N`.
    """
    names_by_path = defaultdict(set)

    def collect_names(value, path):
        if isinstance(value, dict):
            for key, child in value.items():
                name = "N" if key[:1].isdigit() else key
                names_by_path[path].add(name)
                collect_names(child, f"{path}.{name}")
        elif isinstance(value, list):
            for child in value:
                collect_names(child, f"{path}[]")
        elif is_url(value):
            names_by_path[path].add(build_url_outline(value))

    for value in values:
        collect_names(value, "$")
    return [f"{path}: {' '.join(sorted(names))}" for path, names in sorted(names_by_path.items())]


def list_alternatives(schema, definitions):
    """Return the schemas that `schema` allows, with `$ref`, `anyOf` and `oneOf` resolved."""
    if "$ref" in schema:
        return list_alternatives(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [item for option in options for item in list_alternatives(option, definitions)]
    return [schema]


def build_field_outline(name, schema, is_required, definitions):
    """Return `name`, then `*` if it is required, its `(enum|values)` and its `=default`."""
    alternatives = list_alternatives(schema, definitions)
    enum = "|".join(str(value) for option in alternatives for value in option.get("enum", []))
    outline = name + ("*" if is_required else "") + (f"({enum})" if enum else "")
    if schema.get("default") is not None:
        outline += "=" + json.dumps(schema["default"], separators=(",", ":"), sort_keys=True)
    return outline


def iter_schema_outline(schema, definitions, path="$", ancestors=()):
    """Yield a line for each object in `schema`, with its JSON path and its fields."""
    for option in list_alternatives(schema, definitions):
        if option in ancestors:
            continue
        properties, required = option.get("properties", {}), option.get("required", [])
        children = {f".{name}": child for name, child in sorted(properties.items())}
        if properties:
            yield f"{path}: " + " ".join(
                build_field_outline(name, child, name in required, definitions)
                for name, child in sorted(properties.items())
            )
        children |= {"[]": option.get("items"), ".*": option.get("additionalProperties")}
        for suffix, child in children.items():
            if isinstance(child, dict):
                yield from iter_schema_outline(
                    child, definitions, path + suffix, (*ancestors, option)
                )


def format_sections(sections):
    """Yield each title and its indented lines. A repeated outline refers to its first title."""
    first_titles = {}
    for title, lines in sections:
        content = tuple(lines)
        first_title = first_titles.setdefault(content, title)
        yield title
        if first_title != title and len(content) > 1:
            yield f"  same as {first_title}"
        else:
            yield from (f"  {line}" for line in content)
