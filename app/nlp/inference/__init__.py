"""A faster way to run spaCy's English and German CNN pipelines, with the same results.

Only this package relies on the internals of spaCy and thinc, whose versions are pinned. It does
their arithmetic in their order, so that every score is the same to the last bit.
"""
