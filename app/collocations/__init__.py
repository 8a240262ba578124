"""Word sketches and the other views of one word."""
