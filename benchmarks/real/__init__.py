"""The loop and a trial on a real model: `make real`."""
