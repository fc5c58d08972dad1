"""Asking Claude Code which model some settings select. Only it knows its default, its aliases and its newest prices."""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.metering.prices import Prices
from rsi_core.text import one_line
from rsi_hosts.claude import control, settings
from rsi_hosts.claude.install import INSTALL
from rsi_hosts.claude.settings import Settings
from rsi_hosts.protocol import Output, Worker
from rsi_hosts.recent import Recent

_PRICES = re.compile(r"\$(\d+(?:\.\d+)?)/\$(\d+(?:\.\d+)?)")
# The menu of models leaves out the cache. Anthropic charges at most these multiples of the input price for it.
_CACHE_READ, _CACHE_WRITE = 0.1, 1.25


@dataclass(frozen=True)
class Selected:
    # As `--model` takes it. It ends in `[1m]` where that selects a larger context.
    name: str
    effort: str | None
    context_window: int
    prices: Prices | None
    # What an administrator has set for the whole machine, which wins over the user's settings.
    managed: Settings


# Nothing is kept of a machine with managed settings, since those can change unseen.
_SELECTED = Recent[Selected]()


def version(worker: Worker) -> str:
    binary = INSTALL.locate(worker.shell)
    return INSTALL.describe(binary, _start(worker, [binary, "--version"], {}))


def select(worker: Worker, stated: Settings, wanted: str | None) -> Selected:
    binary, values = INSTALL.locate(worker.shell), for_choosing(stated)
    key = INSTALL.identity(worker.shell), json.dumps([values, wanted], sort_keys=True)
    if known := _SELECTED.answers.get(key):
        return known
    argv = [binary, *control.HEADLESS, *control.NO_HARNESS, "--settings", settings.FILE]
    asked = control.questions(control.ABOUT, control.SETTINGS, control.CONTEXT)
    output = _start(worker, [*argv, *([f"--model={wanted}"] if wanted else [])], values, asked)
    try:
        selected = _read(control.answers(output.text.encode()))
    except (LookupError, TypeError):
        version(worker)
        said = one_line(output.errors[-400:] or output.text[-400:], 400)
        raise SettingsError(f"Claude Code did not say which model it would use. It said: {said}") from None
    if selected.managed == Settings():
        _SELECTED.answers[key] = selected
    return selected


def for_choosing(stated: Settings) -> dict[str, Any]:
    """A file of settings on which Claude Code chooses the same model, with the same context."""
    keys = stated.choosing
    return keys | {"modelOverrides": stated.model_overrides, "env": stated.shaping | keys.get("env", {})}


def _start(worker: Worker, argv: list[str], values: dict[str, Any], stdin: bytes = b"") -> Output:
    """Claude Code gets none of the user's files, so it changes none, and runs none of their hooks."""
    folder = Path(tempfile.mkdtemp(prefix="claude-", dir=worker.scratch))
    (folder / settings.FILE).write_text(json.dumps(values))
    env = {**worker.shell.toolchain, "HOME": str(folder), **control.unconnected(folder / "agent")}
    return worker.run(argv, env, folder, stdin)


def _read(answers: dict[str, dict[str, Any]]) -> Selected:
    about, found = answers[control.ABOUT], answers[control.SETTINGS]
    if INSTALL.is_too_old(about["claude_code_version"]):
        raise LookupError
    name = found["applied"]["model"]
    managed = (each["settings"] for each in found["sources"] if each["source"] == "policySettings")
    return Selected(
        name,
        found["applied"].get("effort"),
        answers[control.CONTEXT]["rawMaxTokens"],
        _prices(about["models"], name),
        settings.parse(next(managed, {}), "Claude Code's managed settings"),
    )


def _prices(menu: list[dict[str, Any]], name: str) -> Prices | None:
    """Where the menu names a higher price for long prompts, that one counts for all."""
    rows = (row for row in menu if row.get("resolvedModel") == name and name.startswith("claude-"))
    if not (pairs := [pair for row in rows for pair in _PRICES.findall(row.get("description", ""))]):
        return None
    each, output = (max(map(float, column)) for column in zip(*pairs, strict=True))
    rates = {
        "input": each,
        "output": output,
        "cacheRead": each * _CACHE_READ,
        "cacheWrite": each * _CACHE_WRITE,
    }
    return Prices.model_validate(rates)
