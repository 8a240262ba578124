"""Gold standards, their judgements, and saved candidate lists."""
