"""Settings, read from FIRTHIAN_* environment variables."""

from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from loky import cpu_count
from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FIRTHIAN_", env_ignore_empty=True, frozen=True)

    home: Path = platformdirs.user_data_path("firthian")
    database_url: str | None = Field(default=None, repr=False)
    pipelines: Path = platformdirs.user_cache_path("firthian") / "pipelines"
    processes: PositiveInt = Field(default_factory=cpu_count)
    url: str | None = Field(default=None, pattern=r"^https?://[^/\s]+/?$")
    trusted_proxies: str = "127.0.0.1,::1"
    log_level: LogLevel | None = None
    access_log: bool = False
    metrics_token: str | None = Field(default=None, repr=False)
    max_upload_gb: PositiveFloat = 100
    max_query_seconds: PositiveFloat = 120
    search_limits: bool = True


def get_resource_directory(name: str) -> Path:
    """Return the `templates`, `static` or `migrations` directory.

    It is inside the package in a wheel, and beside the package in a checkout.
    """
    package_directory = Path(__file__).parents[1]
    return (
        package_directory / name
        if (package_directory / name).is_dir()
        else package_directory.parent / name
    )
