"""Faults to plant in a project's code. `finding.find` lists those of a file, and `order.choose` says which to try."""
