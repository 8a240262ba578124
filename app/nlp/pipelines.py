"""Locates a spaCy pipeline, and downloads a standard one on first use. Does not import spaCy."""

import asyncio
import importlib.util
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
lazy from rattler import Client, Gateway
lazy from rattler.package_streaming import download_to_path, extract

from app.runtime.errors import InvalidInputError

CHANNEL = "conda-forge"
# A pipeline works with the minor version of spaCy that it was trained with.
VERSIONS = "3.8.*"
LOOKUP_TIMEOUT_SECONDS = 60
STALL_TIMEOUT_SECONDS = 20

_STANDARD_NAME = re.compile(r"([a-z]{2,3})_(?:core|dep)_(?:web|news)_(?:sm|md|lg)")
_INSTALL_HINT = "Install a spaCy pipeline and give its name or directory as the pipeline option."


def ensure_pipeline(
    language: str,
    name: str | None,
    download_directory: Path,
    report_progress: Callable[[str], None],
) -> str:
    """Return the `spacy.load` argument for `name`: a package, directory or standard pipeline.

    If `name` is None, use the standard small pipeline of `language`. A missing standard pipeline is
    downloaded to `download_directory`.
    """
    if name is None:
        name = f"{language}_core_{'web' if language in ('en', 'zh') else 'news'}_sm"
        if not _STANDARD_NAME.fullmatch(name):
            raise InvalidInputError(
                f"There is no standard pipeline for the language {language!r}. "
                f"Give a code such as en or de. {_INSTALL_HINT}"
            )
    package = importlib.util.find_spec(name) if name.isidentifier() else None
    if (
        package
        and package.origin
        and (meta_path := Path(package.origin).with_name("meta.json")).exists()
    ):
        _check_language(name, _read_pipeline_language(meta_path), language)
        return name
    if standard := _STANDARD_NAME.fullmatch(name):
        _check_language(name, standard[1], language)
        return str(_ensure_downloaded(name, download_directory.resolve(), report_progress))
    path = Path(name).expanduser()
    if not ((path / "config.cfg").is_file() and (path / "meta.json").is_file()):
        raise InvalidInputError(
            f"Unknown pipeline {name!r}. Give an installed spaCy pipeline, a directory with "
            "config.cfg and meta.json, or a standard name such as en_core_web_md."
        )
    _check_language(name, _read_pipeline_language(path / "meta.json"), language)
    return str(path.resolve())


def _read_pipeline_language(meta_path: Path) -> str:
    return str(json.loads(meta_path.read_bytes()).get("lang"))


def _check_language(name: str, pipeline_language: str, language: str) -> None:
    if pipeline_language not in (language, "xx"):
        raise InvalidInputError(
            f"The pipeline {name!r} is for the language {pipeline_language!r}, not {language!r}. "
            "Name another pipeline, or none for the standard one."
        )


def _ensure_downloaded(
    name: str, download_directory: Path, report_progress: Callable[[str], None]
) -> Path:
    target = download_directory / f"{name}-{VERSIONS.removesuffix('.*')}"
    if target.is_dir():
        return target
    download_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(download_directory / f"{name}.lock"):
        if not target.is_dir():
            with tempfile.TemporaryDirectory(
                dir=download_directory, prefix=".download-"
            ) as temporary_directory:
                asyncio.run(
                    _fetch_package(name, Path(temporary_directory), report_progress)
                ).rename(target)
    return target


async def _fetch_package(
    name: str, temporary_directory: Path, report_progress: Callable[[str], None]
) -> Path:
    """Download and extract the package without dependencies. Return the pipeline's directory."""
    report_progress(f"Looking up the pipeline {name}")
    client = Client.default_client()
    try:
        async with asyncio.timeout(LOOKUP_TIMEOUT_SECONDS):
            results = await Gateway(temporary_directory / "index", client=client).query(
                [CHANNEL], ["noarch"], [f"spacy-model-{name} {VERSIONS}"], recursive=False
            )
        records = [record for records in results for record in records if record.sha256]
        if records:
            record = max(records, key=lambda record: (record.version, record.build_number))
            report_progress(f"Downloading {name} ({(record.size or 0) / 10**6:.0f} MB)")
            archive_path = temporary_directory / Path(record.file_name).name
            await _download_file(client, record.url, archive_path)
            digest, _ = extract(archive_path, temporary_directory / "package")
    # rattler's errors share no base class.
    except Exception as error:
        cause = "the request timed out" if isinstance(error, TimeoutError) else error
        raise InvalidInputError(
            f"The pipeline {name} could not be downloaded from {CHANNEL} ({cause}). "
            f"Check the connection and try again. Or: {_INSTALL_HINT}"
        ) from error
    if not records:
        raise InvalidInputError(f"{CHANNEL} has no standard pipeline {name}. {_INSTALL_HINT}")
    if digest != record.sha256:
        raise InvalidInputError(f"The download of {name} does not match its checksum. Try again.")
    return next(temporary_directory.glob(f"package/site-packages/{name}/*/config.cfg")).parent


async def _download_file(client: Client, url: str, path: Path) -> None:
    """Raise `TimeoutError` if no byte arrives in an interval of `STALL_TIMEOUT_SECONDS`.

    The client's own timeout limits the whole request, which would fail on a slow link.
    """
    path.touch()
    task = asyncio.create_task(download_to_path(client, url, path))
    previous_size = 0
    while not (await asyncio.wait([task], timeout=STALL_TIMEOUT_SECONDS))[0]:
        if (size := path.stat().st_size) == previous_size:
            task.cancel()
            raise TimeoutError
        previous_size = size
    task.result()
