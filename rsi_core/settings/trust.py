"""Which repositories are a stranger's. Such a repository's settings can only narrow what the user allows."""

import re
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

from rsi_core.repositories import projects
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import USUAL_WIDTH, Layer, Resolved, combined, resolve
from rsi_core.text import advice

# From what the repository asks for and what the user allows, a rule makes the value that counts.
Rule = Callable[[Any, Any], Any]


def _as_asked(asked: Any, _allowed: Any) -> Any:
    return asked


def _as_allowed(_asked: Any, allowed: Any) -> Any:
    return allowed


def _smaller_profile(asked: str, allowed: str) -> str:
    return asked if asked == "small" else allowed


def _stricter(asked: str | None, allowed: str | None) -> str | None:
    """Both "better" and "cheaper" include "no-worse", and neither includes the other."""
    return asked if asked and allowed in (None, "no-worse") else allowed


def _no_wider(asked: int | None, allowed: int | None) -> int | None:
    """A number lifts the limits that hold on free slots, so one that the user has not set must be small."""
    return asked if asked and asked <= (allowed or USUAL_WIDTH) else allowed


def _each_lower(asked: dict[str, int], allowed: dict[str, int]) -> dict[str, int]:
    return {key: min(size, allowed[key]) for key, size in asked.items()}


def _fewer(asked: list[str], allowed: list[str]) -> list[str]:
    return [name for name in asked if name in allowed]


def _more_patterns(asked: list[str], allowed: list[str]) -> list[str]:
    """A pattern that begins with `!` would take files off the user's list."""
    return [*(each for each in asked if each not in allowed and not each.startswith("!")), *allowed]


RULES: dict[str, Rule] = {
    # These describe the repository itself. Its commands run in the sandbox, and its paths name only its own files.
    "verifier": _as_asked,
    "setup": _as_asked,
    "include": _as_asked,
    "libraryDir": _as_asked,
    "worktreeRoot": _as_asked,
    "mode": _as_asked,
    # A repository's files can point to a host anyway, but not against the user's wish.
    "host": lambda asked, allowed: allowed or asked,
    # These spend the user's dollars, time and slots.
    "maxUsd": min,
    "maxRunMinutes": min,
    "stageTimeoutMs": min,
    "maxParallel": _no_wider,
    "k": min,
    "profile": _smaller_profile,
    "budgets": _each_lower,
    # These grant something. False is less than true.
    "network": min,
    "tools": _fewer,
    "editorTools": _fewer,
    "components": _fewer,
    # Each of these is a program that a worker starts on the repository's files.
    "hosts": _fewer,
    # These are safeguards.
    "confirmAdopt": max,
    "requireClean": max,
    "requireBetter": max,
    "requireTrial": _stricter,
    "forbiddenGlobs": _more_patterns,
    # Models cannot be ranked as narrower or wider, and a lower keepRuns would delete the user's evidence.
    "solverModel": _as_allowed,
    "editorModel": _as_allowed,
    "thinking": _as_allowed,
    "keepRuns": _as_allowed,
    # A stranger's setup gets no secret, not even one that the user's own settings name.
    "setupSecrets": lambda _asked, _allowed: [],
}


def narrowed(
    below: Sequence[Layer], own: Sequence[Layer], above: Sequence[Layer], choice: ModelChoice
) -> Resolved:
    """A run's settings, with a stranger's `own` between the user's. Its `choice` of a model never counts."""
    allowed, (asked, sources) = resolve(below).settings.model_dump(), combined(own)
    granted = {key: RULES[key](value, allowed[key]) for key, value in asked.items()}
    # A value that is the user's anyway keeps the user's file as its source.
    changed = [
        Layer(source=sources[key], values={key: value})
        for key, value in granted.items()
        if value != allowed[key] or key == "budgets"
    ]
    resolved = resolve([*below, *changed, *above])
    settings = resolved.settings.model_copy(update={"setup_secrets": []})
    in_force, if_trusted = settings.model_dump(), resolve([*below, *own, *above]).settings.model_dump()
    overruled = [
        key
        for key in RULES
        if (key in asked or key == "setupSecrets") and not _is_same(in_force[key], if_trusted[key])
    ]
    overruled += choice.keys
    notes = list(resolved.notes)
    if overruled:
        notes.append(
            f"the repository is a stranger's, so these settings were overruled: {', '.join(overruled)}; "
            f"{advice.TRUST_LIFTS}"
        )
    return Resolved(settings=settings, sources=resolved.sources, notes=notes, overruled=overruled)


def _is_same(one: Any, other: Any) -> bool:
    return set(one) == set(other) if isinstance(one, list) else bool(one == other)


def check_pattern(entry: str) -> str:
    """An entry of a team's trusted repositories, as `host/path`."""
    pattern = projects.normalise(entry) or entry.lower().rstrip("/").removesuffix(".git")
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*(/[\w.~+*-]+)+", pattern, re.ASCII):
        raise ValueError(f"{entry!r} should be HOST/PATH, such as github.com/acme/shop or github.com/acme/*")
    return pattern


def is_listed(url: str, patterns: Collection[str]) -> bool:
    # A server would read `acme/../other` as another owner's repository.
    name = None if re.search(r"\.\.|[%?#\\]", url) else projects.normalise(url)
    return name is not None and any(fnmatchcase(name, pattern) for pattern in patterns)
