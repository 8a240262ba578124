"""Builds small xlsx, docx and PDF files."""

import io
import zipfile
import zlib

import docx
import openpyxl


def build_workbook(*sheets):
    """Return an xlsx file with one sheet for each list of rows in `sheets`."""
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def build_docx(body):
    """Return a docx file whose body is the WordprocessingML string `body`."""
    document = docx.Document()
    document.core_properties.title, document.core_properties.author = "A title", "An author"
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document.element.body[:] = docx.oxml.parse_xml(f'<body xmlns="{namespace}">{body}</body>')
    document.save(file := io.BytesIO())
    return file.getvalue()


def rewrite_zip_member(package, name, transform):
    """Return a copy of the zip `package`, with `transform` applied to the member `name`."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(package)) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for member in source.namelist():
            target.writestr(
                member, transform(source.read(member)) if member == name else source.read(member)
            )
    return file.getvalue()


def build_pdf(*pages):
    """Return a PDF of `pages`, each a list of lines or a compressed content stream."""
    page_references = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{page_references}] /Count {len(pages)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for page in pages:
        if isinstance(page, list):
            text_operators = "".join(f"({line}) Tj T* " for line in page)
            page = zlib.compress(
                f"BT /F 10 Tf 12 TL 50 700 Td {text_operators} ET".encode("cp1252")
            )
        objects += [
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents %d 0 R "
            b"/Resources << /Font << /F 3 0 R >> >> >>" % (len(objects) + 2),
            b"<< /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream" % (len(page), page),
        ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<< /Root 1 0 R >>\n%%EOF\n"
