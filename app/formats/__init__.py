"""Readers and writers of corpus files and tables."""
