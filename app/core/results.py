"""Base models and field types shared by all requests and results."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from app.core.placeholders import fill_lists
from app.runtime.errors import InvalidInputError


def _normalize_text(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("it holds a character that is not text")
    return unicodedata.normalize("NFC", text.strip())


def _split_list_text(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [item for item in re.split(r"[\r\n\t,;]", value) if item.strip()]


Text = Annotated[str, Field(max_length=1000), AfterValidator(_normalize_text)]
LongText = Annotated[str, Field(max_length=100_000), AfterValidator(_normalize_text)]
Natural = Annotated[int, Field(ge=0, lt=2**31)]
Limit = Annotated[Natural, Field(description="The number of rows; 0 gives all.")]
DelimitedList = BeforeValidator(_split_list_text)
"""Accepts a list as one string, delimited by line breaks, tabs, commas or semicolons."""
Finite = Annotated[float, Field(allow_inf_nan=False)]


class RequestModel(BaseModel):
    """An immutable request. A None or empty field is treated as omitted."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def from_optional(cls, **values: Any) -> Self:
        """Build a request from `values`, any of which may be None."""
        return cls(**values)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_values(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        return {
            name: [item for item in value if item != ""] if isinstance(value, list) else value
            for name, value in data.items()
            if value is not None and value != ""
        }


class QueryModel(RequestModel):
    """A request that can be expressed as URL query parameters."""

    format: Literal["json", "csv", "tsv", "xlsx"] = "json"


class ResultModel(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class TabularResult(ResultModel):
    is_streamed: ClassVar[bool] = False
    """If true, the rows may not fit in memory, and all of them have the same keys."""

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        """Return the result as spreadsheet rows, each with its provenance."""
        raise NotImplementedError

    def build_placeholder_rows(self, **values: Any) -> Iterable[dict[str, Any]]:
        """Return rows whose keys are an empty result's header. `values` set the items' fields."""
        return fill_lists(self, values).iter_rows()

    def iter_json_chunks(self) -> Iterator[bytes]:
        """Yield the result as JSON, in several chunks if it is streamed."""
        yield self.model_dump_json().encode()


def validate_name(description: str, name: str) -> str:
    """Normalize `name`, or raise `InvalidInputError` unless it suits URLs and file names.

    `description`, such as "a corpus", appears in the error message.
    """
    name = unicodedata.normalize("NFC", name.strip())
    if not re.fullmatch(r"\w[\w .@+-]{0,79}", name):
        raise InvalidInputError(
            f"{name[:100]!r} cannot be the name of {description}. Use up to 80 letters, "
            "digits, spaces "
            "and . _ - + @, starting with a letter or a digit."
        )
    return name
