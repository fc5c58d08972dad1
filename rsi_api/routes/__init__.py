"""The HTTP routes. Each opens one transaction, calls the ledger, and returns a view."""
