"""What must hold after a price has changed. Usage: python3 check_price.py GRAMS CENTS"""

import runpy
import subprocess
import sys
from pathlib import Path

BUILD = "scripts/build_prices.py"

grams, cents = map(int, sys.argv[1:])
if (charged := runpy.run_path("shipping.py")["price"](grams)) != cents:
    sys.exit(f"A parcel of {grams} g costs {charged} cents, not {cents}.")
if Path("PRICES.md").read_text() != subprocess.check_output([sys.executable, BUILD, "--print"], text=True):
    sys.exit(f"PRICES.md is out of date. Run `python3 {BUILD}` to rebuild it.")
print("All checks passed.")
