"""Changes to an existing corpus: settings, documents, tags, lemma corrections and deletion."""
