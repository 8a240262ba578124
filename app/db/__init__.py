"""Table models, transactions and bulk writes, for SQLite and Postgres."""
