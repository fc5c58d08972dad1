"""A run's progress on stderr: a line for each thing that happens, and on a terminal a live line below them."""

import sys
from typing import TYPE_CHECKING

from rsi_cli import output
from rsi_cli.render import forecast
from rsi_cli.render.run import spent
from rsi_core.text import dollars, inert, one_line
from rsi_core.wire.views import RunView

if TYPE_CHECKING:
    from rich.status import Status


def events(run: RunView) -> dict[str, str]:
    """What has happened so far: a line for each, under a key that stays the same."""
    finished = [step for step in run["steps"] if step["state"] in ("done", "errored")]
    width = 28 if run["trial"] or run["kind"] == "trial" else 16
    # A step's own line repeats the note of its error, unless it had to be shortened.
    repeated = {f"{s['name']} {s['detail']}" for s in finished}
    return {
        **{note: f"note: {note}" for note in run["notes"] if note not in repeated},
        **{
            s["name"]: f"  {s['name']:<{width}}{s['seconds']:>4.0f} s  {dollars(s['usd']):>8}  {s['detail']}"
            for s in finished
        },
        **forecast.events(run),
    }


def now(run: RunView) -> str:
    working = ", ".join(step["name"] for step in run["steps"] if step["state"] == "running")
    usd, minutes = (run["caps"][key]["value"] for key in ("maxUsd", "maxRunMinutes"))
    clock = f"{int(run['seconds']) // 60}:{int(run['seconds']) % 60:02} of {minutes:g} min"
    doing = run["waiting"] or f"{run['stage']}{f': {working}' if working else ''}"
    return f"{doing} | {clock} | {spent(run)} of {dollars(usd)}"


class Progress:
    def __init__(self, seen: RunView | None = None, lines: int = 0) -> None:
        """What `seen` holds is not shown again, except for its last `lines` events."""
        known = list(events(seen)) if seen else []
        self._told = set(known[: max(0, len(known) - lines)])
        self._plan = seen["plan"] if seen and not lines else None
        self._status: Status | None = None

    def __enter__(self) -> None:
        if sys.stderr.isatty():
            from rich.console import Console

            self._status = Console(stderr=True).status("")
            self._status.start()

    def __exit__(self, *_error: object) -> None:
        if self._status:
            self._status.stop()
            self._status = None

    def announce(self, run: RunView) -> None:
        """Say what the run will do. A remote's own settings can change that once they are read."""
        if run["plan"] != self._plan:
            self._plan = run["plan"]
            self._say(f"Run {run['run']}{' (fake)' if run['fake'] else ''}: {one_line(run['task'], 100)}")
            self._say(f"Plan: {run['plan']}.")

    def update(self, run: RunView) -> None:
        self.announce(run)
        news = events(run)
        if run["waiting"] and run["waiting"] != "waiting for a worker":
            news[run["waiting"]] = run["waiting"]
        for key in [key for key in news if key not in self._told]:
            self._told.add(key)
            self._say(news[key])
        if self._status:
            from rich.text import Text

            self._status.update(Text(inert(now(run))))

    def _say(self, line: str) -> None:
        if self._status:
            self._status.console.out(inert(line), highlight=False)
        else:
            output.progress(line)
