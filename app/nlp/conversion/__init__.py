"""Conversion of parsers' labels and tree shapes to Universal Dependencies."""
