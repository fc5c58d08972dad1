"""Reading the library folder that pi-harness-rsi writes.

It has `DOMAIN/SLUG/` for each entry. There `surface/` and `previous/` hold the whole harness after and before the
newest adoption, and `EXPERIENCE.md` begins with `key: value` lines that look like YAML and are not. Any of the three
may be absent. `history/` holds older `previous/` folders, but not what was adopted on them, so it is not read.
"""

import hashlib
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from rsi_core.errors import UsageError
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.layout import Layout
from rsi_core.harness.surface import File, Surface
from rsi_core.history.records import History, PastAdoption, PastLesson, PastRun, checking
from rsi_core.history.stored import Files
from rsi_core.text.words import slug

SOURCE = "pi-harness-rsi"
_PART = re.compile(r"([^/]+/[^/]+)/(EXPERIENCE\.md|(?:surface|previous)/.+)", re.DOTALL)
_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)\n---", re.DOTALL)
_CONFIDENCE = {"low": 0.3, "medium": 0.6, "high": 0.9}


def is_library(files: Files) -> bool:
    return any(map(_PART.fullmatch, files))


def read(files: Files, layouts: Sequence[Layout]) -> History:
    """An entry belongs to the first of the `layouts` whose folder it has, or else to the last."""
    entries: dict[str, dict[str, File]] = defaultdict(dict)
    for path, data in sorted(files.items()):
        if found := _PART.fullmatch(path):
            # pi-harness-rsi handles only text. Line ends are normalised, since a revert uses those of the file on disk.
            entries[found[1]][found[2]] = File(data=File(data=data).text.encode())
    pairs = [_entry(name, parts, layouts) for name, parts in entries.items()]
    with checking("The library"):
        return History(runs=[run for run, _ in pairs], adoptions=[adoption for _, adoption in pairs])


def _entry(name: str, parts: dict[str, File], layouts: Sequence[Layout]) -> tuple[PastRun, PastAdoption]:
    page = f"{name}/EXPERIENCE.md"
    fields = _fields(page, parts["EXPERIENCE.md"].text) if "EXPERIENCE.md" in parts else {}
    layout = next(
        (each for each in layouts if any(f"/{each.folder}/" in path for path in parts)), layouts[-1]
    )
    before, after = (_surface(parts, side, layout) for side in ("previous/", "surface/"))
    changes = before.changes_to(after) if after.files else []
    domain, title = name.split("/")
    identity = [name, *(change.model_dump_json() for change in changes)]
    common = {
        "created": _date(page, fields.get("adopted")),
        "domain": slug(domain, "project"),
        "user": SOURCE,
    }
    with checking(page):
        lessons = [_lesson(page, fields, identity)] if fields else []
    with checking(name):
        run = PastRun(
            id=_id("run", *identity),
            kind="loop",
            task=title,
            host=layout.host,
            fake=False,
            outcome="adopted",
            **common,
        )
        return run, PastAdoption(
            id=_id("adoption", *identity),
            run=run.id,
            slug=slug(title, "entry"),
            label=fields.get("label") or "final0",
            lessons=lessons,
            changes=changes,
            **common,
        )


def _surface(parts: dict[str, File], side: str, layout: Layout) -> Surface:
    empty = Surface.empty(layout)
    own = {path.removeprefix(side): file.data for path, file in parts.items() if path.startswith(side)}
    files = {path: File(data=own[path], executable=empty.component(path) == "script") for path in own}
    return empty.model_copy(update={"files": files})


def _fields(page: str, text: str) -> dict[str, str]:
    front = _FRONT.match(text)
    lines = (line.partition(":") for line in (front[1].split("\n") if front else []))
    fields = {key.strip(): value.strip() for key, _, value in lines}
    if missing := [key for key in ("cue", "lesson", "evidence") if not fields.get(key)]:
        raise UsageError(f"{page} has no `{missing[0]}:` line between two `---` lines at its top.")
    return fields


def _date(page: str, written: str | None) -> datetime:
    try:
        moment = datetime.fromisoformat(written) if written else datetime.now(UTC)
    except ValueError:
        raise UsageError(f'{page} says "adopted: {shown(str(written))}". Write it as 2026-10-31.') from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _lesson(page: str, fields: dict[str, str], identity: list[str]) -> PastLesson:
    if (confidence := (fields.get("confidence") or "medium").lower()) not in _CONFIDENCE:
        raise UsageError(f'{page} says "confidence: {shown(confidence)}". It should be low, medium or high.')
    superseded = bool(fields.get("superseded"))
    words = unicodedata.normalize("NFKC", f"{fields['cue']} {fields['lesson']}").split()
    return PastLesson(
        id=_id("lesson", *identity, *words),
        created=_date(page, fields.get("adopted")),
        cue=fields["cue"],
        text=fields["lesson"],
        evidence=fields["evidence"],
        confidence=_CONFIDENCE[confidence],
        standing="retired" if superseded else "unverified",
        basis="a newer lesson has taken its place" if superseded else f"a person adopted it in {SOURCE}",
    )


def _id(*content: str) -> UUID:
    """The same content gets the same id, so a second import adds nothing."""
    return UUID(bytes=hashlib.sha256(json.dumps(content).encode()).digest()[:16])
