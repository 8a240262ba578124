"""Firthian, a collocation workbench for lexicographers."""
