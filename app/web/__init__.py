"""HTML pages and the REST API, which returns JSON or spreadsheets."""
