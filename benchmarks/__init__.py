"""Benchmarks. Each function in `__main__.ALL` prints its figures, and says whether they meet their target."""
