"""How times, states and sentences read on a page."""

import re
import shlex
from datetime import UTC, datetime

from markupsafe import Markup, escape

from rsi_core.text import inert
from rsi_core.trials.requirements import PHRASES

_TONES = {
    "good": "passed adopted better delivered live earned improved working sound ok added clean",
    "bad": "failed errored worse regressed lost silent broken impossible removed",
    "warn": "pending issued paused draining drained leaving flaky flagged warning aborted aborted_budget "
    "aborted_timeout",
    "busy": "running",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_TONE_OF |= dict.fromkeys(PHRASES.values(), "good")
_TONE_OF |= {"healthy": "good", "merged": "good", "active": "good", "failing": "bad", "open": "busy"}
_TONE_OF |= dict.fromkeys(("stopped", "delayed", "reverting"), "warn")
_KINDS_OF_EVIDENCE = {"work": "Code changes", "changes": "Harness changes"}
_FENCED = re.compile(r"\n?^(`{3,})\w*\n(.*?)\n\1$\n?", re.MULTILINE | re.DOTALL)
_QUOTED = re.compile(r"`([^`\n]+)`")


def tone(state: str) -> str:
    return _TONE_OF.get(state, "plain")


def evidence(kind: str) -> str:
    return _KINDS_OF_EVIDENCE.get(kind, kind.replace("-", " ").capitalize())


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s" if rest and minutes < 10 else f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60} min"


def ago(stamp: str) -> Markup:
    then = datetime.fromisoformat(stamp).astimezone(UTC)
    minutes = int((datetime.now(UTC) - then).total_seconds() // 60)
    if minutes < 60:
        said = f"{minutes} min ago" if minutes > 0 else "just now"
    elif minutes < 48 * 60:
        said = f"{minutes // 60} h ago"
    else:
        said = f"{minutes // 1440} days ago" if minutes < 30 * 1440 else f"{then:%Y-%m-%d}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        stamp, f"{then:%Y-%m-%d %H:%M} UTC", said
    )


def prose(text: str) -> Markup:
    """Backticks and fences become code. Nothing else of Markdown does, so there is no link and no image."""
    parts = _FENCED.split(inert(text))
    shown = [_QUOTED.sub(r"<code>\1</code>", str(escape(part))) for part in parts[::3]]
    blocks = [f"<pre>{escape(block)}</pre>" for block in parts[2::3]]
    return Markup("".join(words + block for words, block in zip(shown, [*blocks, ""], strict=True)))


def cd(location: str) -> str:
    """The command that enters a checkout."""
    return f"cd {shlex.quote(location.partition(':')[2])}"
