"""Each module has an `api` router, a `pages` router or both, listed in `app.web.routers`."""
