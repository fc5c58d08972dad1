"""A script that moves to the terminal that its first argument names, prints its process id there, and runs rsi."""

import os
import runpy
import sys

device = os.open(sys.argv.pop(1), os.O_RDWR | os.O_NOCTTY)
for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
    os.dup2(device, number)
    stream = os.fdopen(number, mode, errors=getattr(sys, name).errors, closefd=False)
    setattr(sys, name, stream)
    setattr(sys, f"__{name}__", stream)
os.close(device)
print(os.getpid())
runpy.run_module("rsi_cli", run_name="__main__", alter_sys=True)
