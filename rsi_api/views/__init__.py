"""Turning rows of the ledger into what the API answers."""
