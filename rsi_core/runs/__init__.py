"""Runs, their steps and the plans that order them."""
