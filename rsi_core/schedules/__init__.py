"""Batches that start by themselves: when they are due, and how they are described."""
