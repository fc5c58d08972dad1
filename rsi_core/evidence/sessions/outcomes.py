"""Whether a later session had less of the trouble that an adoption aimed at."""

from rsi_core.evidence.sessions import corrections
from rsi_core.evidence.sessions.records import SHELL, Aim, Session
from rsi_core.wire.views import Effect

# A rate counts as changed when it moves by at least this share of itself, and by at least half an incident.
_BAND, _LEAST_CHANGE = 0.25, 0.5


def chances(tool: str, session: Session) -> int:
    """How many times the trouble could have occurred in the session."""
    if not tool:
        return session.turns or bool(session.tools)
    if tool == SHELL:
        return session.commands
    return session.tools[tool].results if tool in session.tools else 0


def effect(aim: Aim, session: Session) -> Effect | None:
    if session.id in aim.sessions:
        return None
    if aim.kind == "correction":
        said = [*session.instructions, *(one.key for one in session.incidents if one.kind == "correction")]
        if any(corrections.alike(aim.key, key) for key in said):
            return "regressed"
    if not (tries := chances(aim.tool, session)):
        return None
    times = sum(incident.times for incident in session.incidents if incident.key == aim.key)
    expected = aim.rate * tries
    if expected - times >= max(_BAND * expected, _LEAST_CHANGE):
        return "improved"
    # A high rate has little room to rise. A single incident is never a regression.
    rise = min(_BAND * expected, (tries - expected) / 2)
    return "regressed" if times > 1 and times - expected >= max(rise, _LEAST_CHANGE) else "neutral"
