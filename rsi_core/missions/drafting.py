"""The mission that asks for one fix to the friction that several repositories share, and that fix as a file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rsi_core.errors import Invalid
from rsi_core.evidence.friction import Friction
from rsi_core.harness.delta import Delete, Edit, Replace, Write
from rsi_core.harness.surface import Surface
from rsi_core.missions import harness, replies
from rsi_core.missions.budget import Part
from rsi_core.missions.evidence import Evidence
from rsi_core.missions.parts import Brief, Rank, instructions
from rsi_core.settings.schema import Settings
from rsi_core.text import fenced, one_line

_REPLY_TAG = re.compile(r"<(?=/?(?:notes|edits|append|replace|write|delete)\b|\w+\s+path)")


@dataclass(frozen=True)
class Case:
    """One repository's probe that met the friction. The label of its evidence names the repository."""

    task: str
    surface: Surface
    friction: Friction
    evidence: Evidence


def brief(cases: Sequence[Case], affected: int, settings: Settings) -> Brief:
    first, budget = cases[0], settings.budgets.diagnose
    surface, share = first.surface, budget // (2 * len(cases))
    opening, closing = instructions(
        "draft", surface, surface, settings, affected=_repositories(affected), shown=_repositories(len(cases))
    )
    about = "\n".join(f"{each.friction.call}\n{each.friction.said}" for each in cases)
    parts = [
        opening,
        *harness.parts(surface, settings.editable, first.evidence.opened(surface), about, budget),
    ]
    files = harness.files(surface)
    for case in cases:
        parts += _parts(case, share, with_rules=case is not first)
        files |= case.evidence.files
    return Brief("diagnose", budget, parts, files, closing)


def _repositories(number: int) -> str:
    return "1 repository" if number == 1 else f"{number:,} repositories"


def _parts(case: Case, size: int, *, with_rules: bool) -> Iterator[Part]:
    evidence, label, surface = case.evidence, case.evidence.label, case.surface
    met = fenced(f"call: {case.friction.call}\nanswer: {case.friction.said}")
    yield Part(f"## The error in {label}\n{met}")
    yield Part(evidence.digest.render(label, size), evidence.path("digest.md"), rank=Rank.ESSENTIAL)
    yield Part(f"Task in {label}:\n{fenced(case.task)}", evidence.path("task.md"), rank=Rank.CONTEXT)
    if with_rules:
        rules = "\n".join(surface.files[path].text for path in surface.always_on())
        text = f"Rules of {label}:\n{fenced(rules)}" if rules else f"{label} has no rules."
        yield Part(text, evidence.path("rules.md"), rank=Rank.RAW if len(rules) <= size else Rank.BACKGROUND)


def written(edits: Sequence[Edit], notes: str) -> str:
    """The file that `rsi bulk apply --edits` reads. Raises Invalid unless it gives back these very edits."""
    body = "\n".join(map(_written, edits))
    text = f"<notes>{one_line(_REPLY_TAG.sub('‹', notes), 2_000)}</notes>\n<edits>\n{body}\n</edits>\n"
    if replies.parse_proposal(text, len(text)).edits != list(edits):
        raise Invalid(
            "The edits cannot be saved as they are. Use plain paths, and no tags within their text."
        )
    return text


def _written(edit: Edit) -> str:
    if isinstance(edit, Delete):
        return f'<delete path="{edit.path}"/>'
    if isinstance(edit, Replace):
        return (
            f'<replace path="{edit.path}">\n<old>\n{edit.old}\n</old>\n<new>\n{edit.new}\n</new>\n</replace>'
        )
    tag = "write" if isinstance(edit, Write) else "append"
    return f'<{tag} path="{edit.path}">\n{edit.text}</{tag}>'
