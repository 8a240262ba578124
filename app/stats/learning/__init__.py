"""The `learned` measure: a ranking trained on judgements, and the queue that it drives."""
