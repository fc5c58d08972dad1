"""Talking to the API."""
