"""Fetching from remote repositories, and committing and pushing to them."""
