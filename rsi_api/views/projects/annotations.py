"""A harness's text in parts, with what prunings and lints have found."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger.runs import surfaces
from rsi_api.ledger.tables import Project, Run, Step
from rsi_api.views.projects.harness import HAS_SURFACE, Seen
from rsi_core.harness import lint, parts
from rsi_core.harness.finding import FindingView
from rsi_core.harness.parts import Part
from rsi_core.harness.surface import Surface
from rsi_core.pruning import protection
from rsi_core.pruning.records import Lean, PartRecord
from rsi_core.runs.kinds.lint import Linted
from rsi_core.text.masking import mask

_PRUNINGS = 5
# A part, whatever its line: its file, its section's title, its content, and its place among its equals.
_Identity = tuple[str, str, tuple[str, ...], int]


@dataclass(frozen=True)
class Lint:
    run: Run
    result: Linted


@dataclass(frozen=True)
class Weighing:
    run: Run
    record: PartRecord


@dataclass(frozen=True)
class Remark:
    finding: FindingView
    # None if it was worked out from the text that is shown.
    run: Run | None


@dataclass
class Passage:
    """Lines that follow each other. Only the first passage of a part names it."""

    line: int
    lines: list[str]
    part: Part | None = None
    weighing: Weighing | None = None
    remarks: list[Remark] = field(default_factory=list)

    @property
    def text(self) -> str:
        return mask("\n".join(self.lines).rstrip())


@dataclass(frozen=True)
class Annotated:
    parts: dict[str, list[Part]]
    weighings: dict[Part, Weighing]
    # By file, the findings that are about its very text.
    remarks: dict[str, list[Remark]]
    # The files that the lint has checked as they are now.
    checked: set[str]
    # The lint's other findings. Their files have changed since, are another host's, or were not sent with it.
    unplaced: list[FindingView]


def last_lint(session: Session, project: Project) -> Lint | None:
    query = select(Run, Step).join(Step, Step.run_id == Run.id).where(Step.kind == "lint")
    query = query.where(Run.project_id == project.id, Run.kind == "lint", Run.outcome == "probed")
    row = session.execute(query.order_by(Run.id.desc()).limit(1)).first()
    return Lint(row[0], result) if row and isinstance(result := row[1].result, Linted) else None


def annotate(session: Session, seen: Seen, linted: Lint | None) -> Annotated:
    surface, host = seen.surface, rsi_hosts.get(seen.surface.host).loading
    split, by_file = protection.split(host, surface, seen.run.settings), defaultdict(list)
    for part in split:
        by_file[part.path].append(part)
    hashes = linted.result.files if linted else {}
    reals = {path: surface.real(path) or path for path in surface.files}
    checked = {path for path, real in reals.items() if hashes.get(real) == surface.files[path].sha}
    paths, remarks, unplaced = {reals[path]: path for path in checked}, defaultdict(list), []
    for each in linted.result.findings if linted else ():
        if linted and each["path"] in paths:
            remarks[paths[each["path"]]].append(Remark(each, linted.run))
        else:
            unplaced.append(each)
    for path, line, kind, message in lint.of_surface(host, surface):
        if path not in checked:
            view = FindingView(kind=kind, path=path, line=line, message=mask(message), hosts=[surface.host])
            remarks[path].append(Remark(view, None))
    return Annotated(dict(by_file), _weighings(session, seen, split), dict(remarks), checked, unplaced)


def _weighings(session: Session, seen: Seen, split: Sequence[Part]) -> dict[Part, Weighing]:
    """The newest measurement of each part that is unchanged since, or else the newest reason why there is none."""
    query = (
        select(Run, Step).join(Step, Step.run_id == Run.id).where(Step.kind == "lean", Step.state == "done")
    )
    query = query.where(Run.project_id == seen.run.project_id, Run.kind == "prune", ~Run.fake, HAS_SURFACE)
    query = query.where(Run.host == seen.surface.host).order_by(Run.id.desc()).limit(_PRUNINGS)
    today = {identity: part for part, identity in _identities(seen.surface, split).items()}
    found: dict[Part, Weighing] = {}
    for run, step in session.execute(query).all():
        if not isinstance(lean := step.result, Lean):
            continue
        then = surfaces.base(session, run)
        identities = _identities(then, protection.split(rsi_hosts.get(run.host).loading, then, run.settings))
        for record in lean.parts:
            part = today.get(identities[record.part]) if record.part in identities else None
            if part and (part not in found or (record.interval and not found[part].record.interval)):
                found[part] = Weighing(run, record)
    return found


def _identities(surface: Surface, split: Sequence[Part]) -> dict[Part, _Identity]:
    lines = {path: parts.lines_of(surface.files[path]) for path in {part.path for part in split}}
    titles = {(part.path, part.line): part.title for part in split}
    found, counts = {}, Counter[tuple[str, str, tuple[str, ...]]]()
    for part in split:
        content = [text for number in part.lines if (text := lines[part.path][number - 1].rstrip())]
        if part.kind == "skill":
            folder = part.path.removesuffix("SKILL.md")
            content += [file.sha for path, file in sorted(surface.files.items()) if path.startswith(folder)]
        said = (part.path, titles.get((part.path, part.section or 0), ""), tuple(content))
        counts[said] += 1
        found[part] = (*said, counts[said])
    return found


def passages(surface: Surface, path: str, annotated: Annotated) -> list[Passage]:
    owners = {number: part for part in annotated.parts.get(path, ()) for number in part.lines}
    remarks = _by_line(annotated.remarks.get(path, ()))
    lines = [""] if surface.files[path].binary else parts.lines_of(surface.files[path])
    found: list[Passage] = []
    last = None
    for number, text in enumerate(lines, 1):
        owner = owners.get(number)
        if not found or (owner != last and text.strip()):
            part, last = (owner if owner and owner.line == number else None), owner
            found.append(Passage(number, [], part, annotated.weighings.get(part) if part else None))
        found[-1].lines.append(text)
        found[-1].remarks += remarks.get(number, ())
    return found


def _by_line(remarks: Iterable[Remark]) -> Mapping[int, list[Remark]]:
    found = defaultdict(list)
    for each in remarks:
        found[max(1, each.finding["line"])].append(each)
    return found
