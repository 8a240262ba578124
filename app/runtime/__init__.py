"""Settings, errors, logging, threads and processes."""
