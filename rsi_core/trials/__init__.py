"""Paired comparisons of two surfaces on a suite of tasks."""
