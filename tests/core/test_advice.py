"""Advice that needs a terminal, and what a page says in its place."""

import re

from rsi_core.text import advice

FIELDS = {
    "run": 7,
    "adoption": 3,
    "schedule": 2,
    "team": "shop",
    "hosts": "a.test,b.test:8443",
    "command": "cap --daily-usd N",
    "trial": "rsi trial lean --run 7 --keep 'my rules.md:4'",
}


def test_a_page_gets_its_own_words_for_each_piece_of_advice_wherever_that_is_quoted():
    for terminal, page in advice.PAIRS.items():
        quoted = f"`make` errored: {terminal.format(**FIELDS)} See `Makefile`."
        assert advice.on_page(quoted) == f"`make` errored: {page} See `Makefile`."
        assert not re.search(r"--|\brsi |RSI_", page)


def test_other_commands_stay():
    assert advice.on_page(said := "Run `make check`. It lacks --trust.") == said
