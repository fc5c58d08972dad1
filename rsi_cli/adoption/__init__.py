"""The gate in the terminal, and delivering a change into the user's checkout."""
