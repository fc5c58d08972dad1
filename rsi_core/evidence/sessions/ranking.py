"""Gathering the incidents of many sessions into troubles, the worst first."""

from collections.abc import Iterable, Sequence

from rsi_core.evidence.sessions import corrections, failures, remedies
from rsi_core.evidence.sessions.outcomes import chances
from rsi_core.evidence.sessions.records import Aim, Findings, Incident, Session, Trouble, keyed_tool
from rsi_core.text import one_line

MAX_TROUBLES, MAX_EXAMPLES = 40, 5
SLOW_SECONDS = 5
_MAX_NAMED_SESSIONS = 100


def findings(sessions: Sequence[Session]) -> Findings:
    groups = sorted(filter(_is_trouble, _grouped(sessions)), key=_rank)[:MAX_TROUBLES]
    tallies = [tally for session in sessions for tally in session.tools.values()]
    return Findings(
        sessions=len(sessions),
        tool_results=sum(tally.results for tally in tallies),
        tool_errors=sum(tally.errors for tally in tallies),
        troubles=[_trouble(group, sessions) for group in groups],
    )


def _grouped(sessions: Sequence[Session]) -> Iterable[list[Incident]]:
    groups: dict[str, list[Incident]] = {}
    # The keys of corrections by each of their words, so that each is compared with only a few others.
    by_word: dict[str, list[str]] = {}
    for incident in sorted(
        (one for session in sessions for one in session.incidents), key=lambda one: one.at
    ):
        key = incident.key
        if incident.kind == "correction" and key not in groups:
            stems = sorted(corrections.stems(key))
            near = (other for stem in stems for other in by_word.get(stem, ()))
            key = next((other for other in near if corrections.alike(key, other)), key)
            for stem in stems if key not in groups else ():
                by_word.setdefault(stem, []).append(key)
        groups.setdefault(key, []).append(incident)
    return groups.values()


def _times(group: list[Incident]) -> int:
    return sum(incident.times for incident in group)


def _slow(group: list[Incident]) -> bool:
    times = _times(group)
    return times > 1 and sum(one.seconds * one.times for one in group) >= SLOW_SECONDS * times


def _is_trouble(group: list[Incident]) -> bool:
    first = group[0]
    if _times(group) > 1 or first.kind in ("correction", "overlong"):
        return True
    if first.kind == "size":
        # One truncated output of a command does not justify a script.
        return first.failed or first.tool_kind != "shell"
    return bool(first.fix) and not failures.is_wrong_path(first)


def _rank(group: list[Incident]) -> tuple[object, ...]:
    # Most long sessions have an overlong turn, which names no cause.
    spread = 1 if group[0].kind == "overlong" else len({incident.session for incident in group})
    has_answer = any(incident.fix or incident.rule for incident in group)
    return -spread, not _slow(group), not has_answer, -_times(group), group[0].key


def _trouble(group: list[Incident], sessions: Sequence[Session]) -> Trouble:
    first, times = group[0], _times(group)
    its_sessions = list(dict.fromkeys(incident.session for incident in group))
    tool, had_it = keyed_tool(first.tool, first.tool_kind), set(its_sessions)
    aim = Aim(
        kind=first.kind,
        key=first.key,
        tool=tool,
        title=one_line(_title(first), 100),
        sessions=its_sessions[-_MAX_NAMED_SESSIONS:],
        rate=times / max(times, sum(chances(tool, session) for session in sessions)),
    )
    # Incidents with a remedy come first, then those with any fix or rule. Among equals the newest come first.
    examples = sorted(group, key=lambda one: (bool(remedies.of(one)), bool(one.fix or one.rule)))[::-1]
    return Trouble(
        aim=aim,
        times=times,
        examples=examples[:MAX_EXAMPLES],
        spread=len(its_sessions),
        slow=_slow(group),
        hosts=sorted({session.host for session in sessions if session.id in had_it}),
    )


def _title(incident: Incident) -> str:
    return {
        "error": f"{incident.tool}: {incident.cause}",
        "size": f"{incident.tool}: size limit",
        "overlong": "long turns with several errors",
        "correction": f"correction: {incident.rule or incident.said}",
    }[incident.kind]
