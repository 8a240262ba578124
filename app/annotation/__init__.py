"""Annotation queues, and agreement between annotators."""
