"""The Jinja environment, with its globals and formatting filters."""

from collections.abc import Iterable

import jinja2

from app.core.fields import PARTS_OF_SPEECH, POS_DISPLAY_NAMES
from app.core.number_formats import format_figure, format_percent
from app.core.urls import API_PREFIX, build_api_url, build_url, to_page_url
from app.counting.measures import MEASURE_CATALOGUE, is_learned, list_measure_options
from app.gold.rankings import DEFAULT_COMPARED_MEASURES
from app.gold.schemes import REJECTION_REASONS
from app.runtime.settings import get_resource_directory
from app.web.assets import build_asset_url


def _format_number(value: float | None) -> str:
    """Format a count in full, a score with precision to suit its magnitude, and None as a dash."""
    if value is None:
        return "–"
    if isinstance(value, int) or abs(value) >= 1000:
        text = f"{value:,.0f}"
    elif abs(value) >= 1 or value == 0:
        text = f"{value:.2f}"
    else:
        text = f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.2g}"
    return text.replace("-", "−")


def _format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return `count` followed by the singular or plural of `noun`, such as "1,200 tokens"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _scale_to_maximum(values: Iterable[float]) -> list[float]:
    """Return each value as a fraction of the maximum, for bar lengths. Negative values give 0."""
    values = list(values)
    maximum = max(values, default=0)
    return [round(max(value, 0) / maximum, 3) if maximum > 0 else 0 for value in values]


templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(get_resource_directory("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    API_PREFIX=API_PREFIX,
    DEFAULT_COMPARED_MEASURES=DEFAULT_COMPARED_MEASURES,
    MEASURES=MEASURE_CATALOGUE,
    PARTS_OF_SPEECH=PARTS_OF_SPEECH,
    REJECTION_REASONS=REJECTION_REASONS,
    build_api_url=build_api_url,
    build_asset_url=build_asset_url,
    build_url=build_url,
    is_learned=is_learned,
    list_measure_options=list_measure_options,
)
templates.filters.update(
    format_count=_format_count,
    format_figure=format_figure,
    format_number=_format_number,
    format_p_value=lambda p: "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}",
    format_percent=format_percent,
    format_pos=lambda pos: POS_DISPLAY_NAMES.get(pos, pos.lower()) if pos else "",
    format_timestamp=lambda timestamp: f"{timestamp:%Y-%m-%d %H:%M} UTC",
    scale_to_maximum=_scale_to_maximum,
    to_page_url=to_page_url,
)
