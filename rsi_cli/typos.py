"""Telling a mistyped command from the first word of a task, so that a typo costs no money."""

import difflib
import shlex
from collections.abc import Collection, Sequence

from rsi_core.errors import UsageError

SUBCOMMANDS = {
    **dict.fromkeys(("up", "down", "logs"), "cluster"),
    **dict.fromkeys(
        ("queue", "team", "token", "model", "spend", "audit", "migrate", "cap", "abort"), "admin"
    ),
    **dict.fromkeys(("list", "pause", "drain"), "admin queue"),
    **dict.fromkeys(("mine", "check"), "suite"),
    "retry": "bulk",
}
# Many tasks begin with these. So they count only alone, before an option, or with an option that they need.
_VERBS = {"apply": "bulk", "draft": "bulk", "make": "suite", "add": "schedule"}
_NEEDED_OPTIONS = ("--edits", "--adoption", "--cron")


def refuse_typo(args: Sequence[str], commands: Collection[str]) -> None:
    word, rest = args[0].lower(), args[1:]
    groups = dict(SUBCOMMANDS)
    if word in _VERBS and (
        not rest
        or rest[0].startswith("--")
        or any(each.partition("=")[0] in _NEEDED_OPTIONS for each in rest)
    ):
        groups[word] = _VERBS[word]
    names = [*commands, *groups]
    meant = (
        word if word in names else next((verb for verb in commands if _differs_by_one_edit(word, verb)), None)
    )
    # A looser match counts only if no prose follows: `speed up the build` is a task, not a typo of `spend`.
    if meant is None and all(
        other in names or other.isdigit() or other.startswith("-") for other in rest[:2]
    ):
        begun = [name for name in names if len(word) >= 3 and name.startswith(word)]
        meant = next(iter(begun + difflib.get_close_matches(word, names, cutoff=0.7)), None)
    if meant is None or " " in word:
        return
    whole = f"{groups[meant]} {meant}" if meant in groups else meant
    suggestion = f"Did you mean `{' '.join(['rsi', whole, *map(shlex.quote, rest)])}`?"
    raise UsageError(
        f'"{args[0]}" is not a command. {suggestion} If it begins a task, put `start` before it.'
    )


def _differs_by_one_edit(typed: str, name: str) -> bool:
    """Whether one letter was added, left out or changed, or two neighbours were swapped."""
    same = next(
        (i for i, (a, b) in enumerate(zip(typed, name, strict=False)) if a != b), min(len(typed), len(name))
    )
    a, b = typed[same:], name[same:]
    return a[1:] == b or a == b[1:] or a[1:] == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
