"""The suite on which the demo searches. Each task changes a price, and passes only if the price list is rebuilt."""

import re
from itertools import cycle, islice
from pathlib import Path

from rsi_core.trials.suite import Task

CHECKS = Path(__file__).with_name("example_checks")
TASKS, ROLLOUTS = 24, 30
# A weight in each band of the example, and the band's price in cents.
_BANDS = ((250, 390), (1_000, 590), (5_000, 990))
_REQUEST = re.compile(r"costs (\d+) cents, and from today (\d+)\.")


def tasks() -> list[Task]:
    changes = ((grams, old, old - 1 - n) for n, (grams, old) in enumerate(islice(cycle(_BANDS), TASKS)))
    return [
        Task(
            id=f"price-{old}-to-{new}",
            prompt=f"A parcel of {grams:,} g costs {old} cents, and from today {new}. Change it in shipping.py.",
            check=f"python3 check_price.py {grams} {new}",
            # The prompts read alike, so without groups they would all count as one task.
            group=f"price-{new}",
        )
        for grams, old, new in changes
    ]


def asked_for(prompt: str) -> tuple[str, str] | None:
    """The old and the new price, if the prompt is that of such a task."""
    return (found[1], found[2]) if (found := _REQUEST.search(prompt)) else None
