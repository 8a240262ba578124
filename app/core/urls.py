"""Builds and converts the root-relative URLs of pages and of the REST API."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

API_PREFIX = "/api/v1"


def build_url(*path: str | int, **parameters: Any) -> str:
    """Return a page's URL from `path` segments and query `parameters`.

    A None value is omitted, and a list, tuple or set repeats its parameter.
    """
    query = encode_query(parameters)
    return "".join(f"/{quote(str(part), safe='')}" for part in path) + (query and f"?{query}")


def build_api_url(*path: str | int, **parameters: Any) -> str:
    """Return the REST API URL of the same result as `build_url`."""
    return API_PREFIX + build_url(*path, **parameters)


def append_parameters(url: str, /, **parameters: Any) -> str:
    """Return `url` with `parameters` added to its query."""
    query = encode_query(parameters)
    return append_queries(url, query) if query else url


def append_queries(url: str, *queries: str) -> str:
    """Return `url` followed by results of `encode_query`, which many URLs can share."""
    return f"{url}{'&' if '?' in url else '?'}{'&'.join(filter(None, queries))}"


def to_page_url(api_url: str) -> str:
    """Return the URL of the page that shows the result of `api_url`."""
    return api_url.removeprefix(API_PREFIX)


def replace_view(url: str, old_view: str, new_view: str) -> str:
    """Replace the path segment before the query of `url`, if that segment is `old_view`."""
    return url.replace(f"/{old_view}?", f"/{new_view}?", 1)


def encode_query(parameters: Mapping[str, Any]) -> str:
    """Return `parameters` as a query string, without the leading question mark."""
    pairs = []
    for name, value in parameters.items():
        if value is not None:
            for element in value if isinstance(value, (list, tuple, set)) else (value,):
                pairs.append(f"{_quote_cached(name)}={_quote_cached(str(element))}")
    return "&".join(pairs)


_quote_cached = lru_cache(256)(quote_plus)
"""Cached because a page has hundreds of URLs, which repeat the same few names and words."""
