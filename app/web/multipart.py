"""Parses multipart forms incrementally, so that uploads are stored without temporary copies."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from anyio import from_thread
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect, Request

from app.corpora.imports.uploads import IncomingFile
from app.runtime.errors import InvalidInputError

MAX_PARTS = 100_000
MAX_FIELD_BYTES = 10_000

_PARSER_EVENTS = (
    "header_field",
    "header_value",
    "header_end",
    "headers_finished",
    "part_data",
    "end",
)


class StreamedForm:
    """A multipart form for a route that runs in a thread.

    Each file is readable only until the next one is requested.
    """

    def __init__(
        self, request: Request, attachment_limits: Mapping[str, int] | None = None
    ) -> None:
        """`attachment_limits` names the parts that go to `attachments`, with their size limits."""
        content_type, options = parse_options_header(request.headers.get("content-type"))
        if content_type != b"multipart/form-data" or b"boundary" not in options:
            raise InvalidInputError(
                "Send the files as multipart/form-data, as `curl -F files=@a.txt` does."
            )
        self.fields: dict[str, str] = {}
        """The text fields received so far."""
        self.attachments: dict[str, tuple[str, bytes]] = {}
        """The file name and content by field name. Content over the limit is truncated."""
        self._attachment_limits = attachment_limits or {}
        self._body = request.stream()
        self._boundary = options[b"boundary"]
        self._parser: MultipartParser | None = None
        self._events: deque[tuple[str, bytes]] = deque()

    def iter_files(self) -> Iterator[IncomingFile]:
        """Yield each uploaded file, collecting `fields` and `attachments` as they arrive."""
        for _ in range(MAX_PARTS + 1):
            if (header := self._advance_to_next_part()) is None:
                return
            disposition_options = parse_options_header(header)[1]
            name = disposition_options.get(b"name", b"").decode(errors="replace")
            filename = disposition_options.get(b"filename", b"").decode(errors="replace")
            if name in self._attachment_limits:
                if content := self.read(self._attachment_limits[name] + 1):
                    self.attachments[name] = filename or name, content
            elif filename:
                yield IncomingFile(filename, self)
            elif len(value := self.read(MAX_FIELD_BYTES + 1)) > MAX_FIELD_BYTES:
                raise InvalidInputError(
                    f"The field {name[:100]!r} is too long. Send a file with its name."
                )
            elif name != "files":
                self.fields[name] = value.decode(errors="replace")
            if len(self.fields) > 100:
                raise InvalidInputError("The form has too many fields.")
        raise InvalidInputError(f"An upload may have {MAX_PARTS:,} files. Put them in an archive.")

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes of the current part."""
        data = bytearray()
        while len(data) < size and self._peek_event_type() == "part_data":
            data += self._events.popleft()[1]
        if len(data) > size:
            self._events.appendleft(("part_data", bytes(data[size:])))
        return bytes(memoryview(data)[:size])

    def _advance_to_next_part(self) -> bytes | None:
        """Skip to the next part and return its Content-Disposition, or None after the last part."""
        disposition, header = b"", {"header_field": b"", "header_value": b""}
        while (event_type := self._peek_event_type()) != "end":
            data = self._events.popleft()[1]
            if event_type in header:
                header[event_type] += data
            elif event_type == "header_end":
                if header["header_field"].lower() == b"content-disposition":
                    disposition = header["header_value"]
                header = dict.fromkeys(header, b"")
            elif event_type == "headers_finished":
                return disposition
        return None

    def _peek_event_type(self) -> str:
        """Return the type of the next parser event, reading more of the body if none is queued."""
        try:
            self._parser = self._parser or MultipartParser(
                self._boundary, self._build_parser_callbacks()
            )
            while not self._events:
                if not (data := from_thread.run(self._receive_chunk)):
                    raise ClientDisconnect
                self._parser.write(data)
        except ClientDisconnect:
            raise InvalidInputError(
                "The upload was interrupted, and nothing was stored. Send it again."
            ) from None
        except FormParserError as error:
            raise InvalidInputError(
                f"The upload is not a well-formed multipart form: {error}"
            ) from None
        return self._events[0][0]

    async def _receive_chunk(self) -> bytes:
        return await anext(self._body, b"")

    def _build_parser_callbacks(self) -> Any:
        def make_callback(event_type: str) -> Callable[..., None]:
            return lambda data=b"", start=0, end=0: self._events.append(
                (event_type, data[start:end])
            )

        return {f"on_{event_type}": make_callback(event_type) for event_type in _PARSER_EVENTS}
