"""The scripted editors, judge and reflector. All that they know comes from the digests in their mission."""

import re
from collections.abc import Callable
from dataclasses import dataclass

SKILL = "finish-a-change"

_DIGEST = re.compile(r"^### Probe (\S+)(.*?)(?=^### Probe |\Z)", re.MULTILINE | re.DOTALL)
_VERDICT = re.compile(
    r"^Verifier: (?P<verdict>passed|failed)[^\n]*(?:\s*^(?P<fence>`{3,})\w*\n(?P<output>.*?)^(?P=fence)$)?",
    re.MULTILINE | re.DOTALL,
)
_RULES_FILE = re.compile(r'^<append path="([^"]+)">$', re.MULTILINE)
_ADVICE = re.compile(r"\brun:? `([^`\n]+)`", re.IGNORECASE)


@dataclass(frozen=True)
class Probe:
    label: str
    passed: bool
    # The command that a failed verifier asked for.
    advice: str | None


def propose_skill(mission: str) -> str:
    return _propose(mission, _skill)


def propose_convention(mission: str) -> str:
    return _propose(mission, _convention)


def compose(mission: str) -> str:
    return _propose(mission, _skill, _convention)


def select(mission: str) -> str:
    best = max(_probes(mission), key=lambda probe: probe.passed, default=None)
    return f"<choice>{best.label if best else 'c0'}</choice>"


def reflect(mission: str) -> str:
    advice = _ADVICE.search(mission)
    remedy = f"run `{advice[1]}`" if advice else "rebuild them"
    return (
        "<lesson><cue>changing code that other files are generated from</cue>"
        f"<text>Generated files go stale when their source changes, so {remedy} afterwards.</text>"
        "<evidence>The verifier failed until the harness named this step.</evidence>"
        "<confidence>0.7</confidence></lesson>"
    )


def _propose(mission: str, *edits: Callable[[str, str], str]) -> str:
    failure = next((probe for probe in _probes(mission) if probe.advice), None)
    if failure is None or failure.advice is None:
        return "<edits></edits>\n<notes>No digest shows a failure with a known remedy.</notes>"
    changes = "".join(edit(mission, failure.advice) for edit in edits)
    if not changes:
        return "<edits></edits>\n<notes>The harness already names the remedy.</notes>"
    notes = f"In {failure.label} the verifier failed and asked for a command that the agent never ran."
    return f"<edits>\n{changes}</edits>\n<notes>{notes}</notes>"


def _skill(mission: str, command: str) -> str:
    skills = re.findall(r"A skill is a folder in `(.+?)/`", mission)[-1]
    path = f"{skills}/{SKILL}/SKILL.md"
    if f"\n- `{path}`" in mission:
        return ""
    return (
        f'<write path="{path}">\n'
        f'---\nname: {SKILL}\ndescription: "Use before you finish any change to the code."\n---\n\n'
        f"1. Before you finish, run `{command}`.\n"
        "2. If it fails, fix the cause and try again.\n"
        "</write>\n"
    )


def _convention(mission: str, command: str) -> str:
    rule = f"- Generated files change together with their source: run `{command}` before you finish."
    # As a whole line it is in the surface. A proposal's diff shows it after a plus sign.
    if rule in mission.splitlines():
        return ""
    rules = _RULES_FILE.search(mission)
    return f'<append path="{rules[1] if rules else "AGENTS.md"}">\n{rule}\n</append>\n'


def _probes(mission: str) -> list[Probe]:
    probes = []
    for label, digest in _DIGEST.findall(mission):
        verifier = _VERDICT.search(digest)
        passed = verifier is not None and verifier["verdict"] == "passed"
        advice = _ADVICE.search(verifier["output"] or "") if verifier and not passed else None
        probes.append(Probe(label, passed, advice[1] if advice else None))
    return probes
