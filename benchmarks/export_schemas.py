"""Validates exports against the schemas of DMLex and TEI Lex-0, and parses their Turtle.

    python -m benchmarks.export_schemas DIRECTORY [DICTIONARY ...]

DIRECTORY holds copies of the repositories oasis-tcs/lexidma and DARIAH-ERIC/lexicalresources. The
tests' edge-case and empty dictionaries are always checked, and so is each DICTIONARY of this
installation. Each check must also refuse a damaged export. The exit status is 1 if any fails.
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

import jsonschema
import rdflib
import xmlschema
from lxml import etree

from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.dictionaries.exports.exporters import FORMATS, load_dictionary_edition
from app.dictionaries.projects import EntryFilter
from app.runtime.settings import Settings
from tests.dictionaries.export_edge_cases import EDGE_CASE_EDITION, EMPTY_EDITION

Validator = Callable[[bytes], object]

CORRUPTIONS = {
    "dmlex-json": (b'"headword"', b'"lemma"'),
    "dmlex-xml": (b"headword>", b"lemma>"),
    "tei-lex0": (b"orth>", b"lemma>"),
    "ontolex": (b"@prefix frac:", b"@prefix other:"),
}


def build_validators(schema_directory: Path) -> dict[str, Validator]:
    """Return, by format, a function that raises if an export is invalid. DMLex's is monolingual."""

    def find_schema_file(name: str) -> Path:
        if (path := min(schema_directory.rglob(name), default=None)) is None:
            sys.exit(f"There is no {name} under {schema_directory}.")
        return path

    json_schema = json.loads(find_schema_file("dmlex_no-crosslingual.schema.json").read_bytes())
    xml_schema = xmlschema.XMLSchema11(find_schema_file("dmlex_no-crosslingual.xsd"))
    lex0_schema = etree.RelaxNG(etree.parse(find_schema_file("TEILex0.rng")))
    return {
        "dmlex-json": lambda data: jsonschema.validate(json.loads(data), json_schema),
        "dmlex-xml": lambda data: xml_schema.validate(data.decode()),
        "tei-lex0": lambda data: lex0_schema.assertValid(etree.fromstring(data)),
        "ontolex": lambda data: rdflib.Graph().parse(data=data, format="turtle"),
    }


def get_validation_error(validate: Validator, data: bytes) -> str | None:
    """Return the start of the error message that `validate` raises on `data`, or None if valid."""
    try:
        validate(data)
    except Exception as error:
        return str(error)[:600]
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("dictionaries", nargs="*")
    arguments = parser.parse_args()
    editions = [EDGE_CASE_EDITION, EMPTY_EDITION] + [
        load_dictionary_edition(AppContext(Settings()), OPERATOR, name, EntryFilter())
        for name in arguments.dictionaries
    ]
    has_failed = False
    for format_name, validate in build_validators(arguments.directory).items():
        write = FORMATS[format_name].write
        if not get_validation_error(
            validate, write(EDGE_CASE_EDITION).replace(*CORRUPTIONS[format_name])
        ):
            sys.exit(f"The check of {format_name} passes a damaged export.")
        for edition in editions:
            error_message = get_validation_error(validate, write(edition))
            has_failed |= bool(error_message)
            print(
                f"{format_name:<12}{edition.title:<20}{len(edition.entries):>5}  "
                f"{error_message or 'valid'}"
            )
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
