"""The run of `rsi evolve`: it carries out the decisions of `rsi_core.search`, and records them."""
