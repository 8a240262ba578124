"""Lists over a whole corpus: words, n-grams, keywords and key collocations."""
