"""How results and progress look in a terminal. What agents and repositories wrote is shown inert."""
