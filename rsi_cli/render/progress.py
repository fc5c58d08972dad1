"""A run's progress on stderr: a line for each thing that happens, and on a terminal a live line below them."""

from rsi_cli import terminal
from rsi_cli.render import forecast, search
from rsi_cli.render.run import spent
from rsi_core.evolution.wording import standing
from rsi_core.text import dollars, one_line
from rsi_core.wire.views import RunView


def events(run: RunView) -> dict[str, str]:
    """What has happened so far: a line for each, under a key that stays the same."""
    finished = [step for step in run["steps"] if step["state"] in ("done", "errored")]
    width = 28 if run["trial"] or run["counts"] == "rollouts" else 16
    notes, lines = list(run["notes"]), {}
    first_with: dict[str, str] = {}
    for step in finished:
        name, detail = step["name"], step["detail"]
        if step["state"] == "errored":
            # A step's detail may be cut short, while its note has the whole error.
            if note := next((each for each in notes if each.startswith(f"{name} errored: ")), None):
                notes.remove(note)
                detail = note.removeprefix(f"{name} ")
            if (first := first_with.setdefault(detail, name)) != name:
                detail = f"errored as {first} did"
        lines[name] = f"  {name:<{width}}{step['seconds']:>4.0f} s  {dollars(step['usd']):>8}  {detail}"
    return {**{note: f"note: {note}" for note in notes}, **lines, **forecast.events(run), **_round(run)}


def _round(run: RunView) -> dict[str, str]:
    """Where a search stands, once for each round and once at its end."""
    if not (found := run["search"]) or not found["rounds"]:
        return {}
    rollouts = f"{found['rollouts']:,} of {found['max_rollouts']:,} rollouts"
    parts = (standing(found), rollouts, f"{spent(run)} spent", search.time_left(run))
    return {f"round {found['rounds']} {found['searched']}": f"{', '.join(filter(None, parts))}."}


def now(run: RunView) -> str:
    working = ", ".join(step["name"] for step in run["steps"] if step["state"] == "running")
    usd, minutes = (run["caps"][key]["value"] for key in ("maxUsd", "maxRunMinutes"))
    clock = f"{int(run['seconds']) // 60}:{int(run['seconds']) % 60:02} of {minutes:g} min"
    doing = run["waiting"] or f"{run['stage']}{f': {working}' if working else ''}"
    parts = [doing, clock, f"{spent(run)} of {dollars(usd)}"]
    if (found := run["search"]) and found["rounds"]:
        parts = [standing(found), *parts[1:], search.time_left(run) or "", doing]
    return " | ".join(filter(None, parts))


class Progress:
    def __init__(self, seen: RunView | None = None, lines: int = 0) -> None:
        """What `seen` holds is not shown again, except for its last `lines` events."""
        known = list(events(seen)) if seen else []
        self._told = set(known[: max(0, len(known) - lines)])
        self._plan = seen["plan"] if seen and not lines else None
        self.live = terminal.LiveLine()

    def announce(self, run: RunView) -> None:
        """Say what the run will do. A remote's own settings can change that once they are read."""
        if run["plan"] != self._plan:
            self._plan = run["plan"]
            self.live.say(f"Run {run['run']}{' (fake)' if run['fake'] else ''}: {one_line(run['task'], 100)}")
            self.live.say(f"Plan: {run['plan']}.")

    def update(self, run: RunView) -> None:
        self.announce(run)
        news = events(run)
        if run["waiting"] and run["waiting"] != "waiting for a worker":
            news[run["waiting"]] = run["waiting"]
        for key in [key for key in news if key not in self._told]:
            self._told.add(key)
            self.live.say(news[key])
        self.live.update(now(run))
