"""Suites, on the side of the checkout: finding tasks in its history, and packing them for workers."""
