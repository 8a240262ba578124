"""A script that reads a PDF from stdin and prints its metadata and page texts as JSON.

It runs as a subprocess: PDFium is not thread-safe, and a small PDF can consume unbounded memory or
time.
"""

import json
import sys
lazy import resource

import pypdfium2

MAX_MEMORY_BYTES = 1_000_000_000


def main() -> None:
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
        pages = []
        for page in document:
            pages.append(page.get_textpage().get_text_range())
            page.close()
        metadata = {key.lower(): document.get_metadata_value(key) for key in ("Title", "Author")}
        json.dump({"metadata": metadata, "pages": pages}, sys.stdout)
    except pypdfium2.PdfiumError as error:
        json.dump({"error": str(error)}, sys.stdout)


if __name__ == "__main__":
    main()
