"""Dictionaries: entries, drafts, edit history and exports."""
