"""Harnesses as values, and their parts by what they say."""

import rsi_hosts
from rsi_core.harness import parts
from rsi_core.harness.surface import File, Surface

RULES = "CLAUDE.md"
SKILL = ".claude/skills/prices/SKILL.md"
PRICES = "---\nname: prices\ndescription: Use it to change a price.\n---\n\nRun the script.\n"
HOST = rsi_hosts.get("claude")


def harness(rules, others=None, **fields):
    texts = {RULES: rules, **(others or {})}
    files = {
        path: File(data=text.encode() if isinstance(text, str) else text) for path, text in texts.items()
    }
    return Surface(layout=HOST.layout, rules=RULES, files=files, **fields)


def titled(surface, *titles):
    found = {part.title: part for part in parts.split(HOST.loading, surface)}
    return [found[title] for title in titles]
