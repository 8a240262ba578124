"""Hits, concordance lines and their statistics."""
