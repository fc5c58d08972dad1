"""One module for each page, with the actions that its forms ask for."""
