"""From text to annotated tokens and grammatical relations."""
