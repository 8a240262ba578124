"""Operating an installation: backups, health, maintenance, warm-up and the demo."""
