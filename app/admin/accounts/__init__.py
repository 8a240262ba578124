"""User accounts, credentials and visibility."""
