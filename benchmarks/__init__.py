"""Benchmarks. Each module in `__main__.ALL` has a `measure(rounds)` that prints its figures."""
