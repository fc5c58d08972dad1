"""Write the price list that the shop shows to its customers."""

import runpy
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WEIGHTS = [250, 500, 1_000, 2_000, 5_000, 10_000, 20_000]

price = runpy.run_path(str(ROOT / "shipping.py"))["price"]
rows = [f"| {grams:,} g | ${price(grams) // 100}.{price(grams) % 100:02} |" for grams in WEIGHTS]
page = "\n".join(["# Shipping prices", "", "| Weight | Price |", "| --- | --- |", *rows, ""])

if "--print" in sys.argv:
    print(page, end="")
else:
    (ROOT / "PRICES.md").write_text(page)
    print("Wrote PRICES.md")
