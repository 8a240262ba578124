"""Evaluation of rankings against judgements: curves and experiments."""
