"""Training and applying the `learned` measure."""
