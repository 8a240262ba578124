"""What every use case needs: the application context, permissions, base schemas and jobs."""
