"""What must hold before a change is merged."""

import runpy
import subprocess
import sys
from pathlib import Path

BUILD = "scripts/build_prices.py"
EXPECTED = {1: 390, 500: 390, 501: 590, 2_000: 590, 10_000: 990, 10_001: 2_490}

price = runpy.run_path("shipping.py")["price"]
problems = [
    f"A parcel of {grams} g costs {price(grams)} cents, not {cents}."
    for grams, cents in EXPECTED.items()
    if price(grams) != cents
]
if Path("PRICES.md").read_text() != subprocess.check_output([sys.executable, BUILD, "--print"], text=True):
    problems.append(f"PRICES.md is out of date. Run `python3 {BUILD}` to rebuild it.")

print("\n".join(problems) or "All checks passed.")
sys.exit(bool(problems))
