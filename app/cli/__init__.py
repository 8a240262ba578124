"""The command-line interface, which prints tables, JSON or CSV."""
