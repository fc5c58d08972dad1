"""The dashboard: pages that are rendered on the server, from the same use cases and views as the API's answers."""
