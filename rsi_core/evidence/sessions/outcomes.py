"""Whether a later session had less of the trouble that an adoption aimed at."""

from rsi_core.evidence.sessions import corrections
from rsi_core.evidence.sessions.records import Aim, Session
from rsi_core.wire.views import Effect

# A rate counts as changed when it moves by this share of itself, and by half an incident.
_BAND, _LEAST_CHANGE = 0.25, 0.5


def chances(tool: str, session: Session) -> int:
    """How often the trouble could have come."""
    if not tool:
        return session.turns or bool(session.tools)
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
    # A high rate has little room to rise. One incident alone is chance, however short the session.
    rise = min(_BAND * expected, (tries - expected) / 2)
    return "regressed" if times > 1 and times - expected >= max(rise, _LEAST_CHANGE) else "neutral"
