"""Importing, revising, opening and managing corpora."""
