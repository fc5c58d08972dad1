"""The search of `rsi evolve`, as a pure and seeded procedure: call `deciding.decide` until its decision has an end.

It knows edits, tasks and rollouts only by their numbers, and causes only as opaque keys, so a benchmark drives the same
code as a run. It only proposes: the closing trial makes the claim. docs/explanation/search.md has the method.
"""
