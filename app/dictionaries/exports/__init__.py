"""Exports entries as DMLex, TEI Lex-0, OntoLex-FrAC or XLSX."""
