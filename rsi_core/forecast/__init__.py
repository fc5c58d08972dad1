"""A forecast: what a run is expected to cost in dollars and minutes, said before it spends."""
