"""How a fleet is shown: its batches and what recurs in them, its pull requests, its health and its schedules."""
