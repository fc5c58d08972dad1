"""How results and progress look in a terminal. Control characters in untrusted text are escaped."""
