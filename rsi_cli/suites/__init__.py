"""Suites, on the side of the checkout: mining tasks, making them from faults, and packing them for workers."""
