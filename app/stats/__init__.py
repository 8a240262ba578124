"""Association measures and their evaluation."""
