"""Serves styles and scripts under URLs that include a hash of their content."""

import hashlib
from functools import cache
from importlib.util import find_spec
from mimetypes import guess_type
from pathlib import Path

from fastapi import FastAPI
from starlette.responses import Response

from app.core.urls import build_url
from app.runtime.errors import NotFoundError
from app.runtime.settings import get_resource_directory


@cache
def _list_asset_sources() -> dict[str, list[Path]]:
    """Map each asset name to the files that are concatenated to build it."""
    static_directory, plotly_spec = get_resource_directory("static"), find_spec("plotly")
    assert plotly_spec is not None and plotly_spec.origin is not None
    files = [path for path in sorted(static_directory.rglob("*")) if path.is_file()]
    return {path.relative_to(static_directory).as_posix(): [path] for path in files} | {
        "firthian.css": [path for path in files if path.parent == static_directory / "styles"],
        "plotly.js": [Path(plotly_spec.origin).parent / "package_data" / "plotly.min.js"],
    }


@cache
def _read_asset(name: str) -> bytes:
    return b"\n".join(path.read_bytes() for path in _list_asset_sources()[name])


@cache
def build_asset_url(name: str) -> str:
    """Return the URL of the static file `name`, with a content hash for cache busting."""
    return build_url(
        "static", *name.split("/"), v=hashlib.sha256(_read_asset(name)).hexdigest()[:10]
    )


def mount_assets(application: FastAPI) -> None:
    """Add the `/static/` route to `application`. Versioned URLs are cached as immutable."""

    @application.get("/static/{name:path}", include_in_schema=False)
    def serve_asset(name: str, v: str = "") -> Response:
        if name not in _list_asset_sources():
            raise NotFoundError("There is no such file.")
        headers = {"cache-control": "max-age=31536000, immutable"} if v else None
        return Response(_read_asset(name), headers=headers, media_type=guess_type(name)[0])
