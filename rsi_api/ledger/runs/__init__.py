"""Runs, their steps and the attempts at them."""
