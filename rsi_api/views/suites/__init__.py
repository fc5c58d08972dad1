"""How the runs on a suite are shown."""
