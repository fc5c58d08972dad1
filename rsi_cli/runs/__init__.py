"""Submitting a run and following it."""
