"""How many sound tasks `rsi suite make` gets from real repositories, and how long it takes."""
