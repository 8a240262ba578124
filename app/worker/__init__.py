"""The worker, which runs long operations as durable DBOS workflows."""
