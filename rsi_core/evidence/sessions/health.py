"""The problems of a harness as it stands, and the candidates that repair them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, starmap

from rsi_core.errors import Invalid
from rsi_core.evidence.sessions.entries import key_of
from rsi_core.evidence.sessions.records import Draft, Session
from rsi_core.harness import delta, skills
from rsi_core.harness.delta import Edit, Entry, Write
from rsi_core.harness.layout import Component
from rsi_core.harness.surface import File, Surface
from rsi_core.settings.schema import Budgets
from rsi_core.text import count, one_line

SYSTEM_CHARS, MEMORY_BYTES, MEMORY_FILES = 8_000, 512 * 1024, 50
# A trigger costs tokens in every request, so a large collection of skills gets only a few at a time.
_TRIGGERS_AT_ONCE, _REPAIRS_AT_ONCE = 10, 3
_FRONTMATTER = re.compile(r"\s*---\n(.*?)^---[ \t]*\n?", re.S | re.M)
# A key, and all up to the next one.
_FIELD = re.compile(r"^([\w-]+):(.*\n(?:(?![\w-]+:).*\n)*)", re.M)


def _files(surface: Surface, component: Component) -> dict[str, File]:
    return {
        path: file for path, file in sorted(surface.files.items()) if surface.component(path) == component
    }


def components(surface: Surface) -> dict[Component, tuple[int, int]]:
    """How many files and characters each component in use has."""
    used = Counter(filter(None, map(surface.component, sorted(surface.files))))
    return {
        name: (files, sum(len(file.text) for file in _files(surface, name).values()))
        for name, files in used.items()
    }


def dropped(surface: Surface) -> dict[str, str]:
    """The skills that the host would not load, and why."""
    if not surface.layout.needs_description:
        return {}
    read = {path: skills.read(file) for path, file in _files(surface, "skill").items()}
    return {
        path: skill.error or "the frontmatter has no description"
        for path, skill in read.items()
        if not skill.description
    }


def never_loaded(surface: Surface, sessions: Sequence[Session]) -> list[str]:
    """The skills that none of the sessions has loaded. Nothing is known until the surface's host has one."""
    if not any(session.host == surface.host for session in sessions):
        return []
    loaded = {key for session in sessions for key in session.skills}
    return [
        path
        for path, file in _files(surface, "skill").items()
        if loaded.isdisjoint(
            key_of(name) for name in (skills.folder_name(path), skills.read(file).name) if name
        )
    ]


def untriggered(surface: Surface, budgets: Budgets) -> list[str]:
    """The skills that no rule points to, as many as the rules file has room to add triggers for.

    The host lists each skill anyway, so a missing trigger is no reason to go over the budget.
    """
    always_on = "\n".join(surface.files[path].text for path in surface.always_on())
    fitting: list[str] = []
    for path, file in _files(surface, "skill").items():
        if skills.is_offered(file) and not skills.has_trigger(always_on, path, skills.read(file).name):
            if not _fits_budgets(_triggers(surface, [*fitting, path]), surface, budgets):
                break
            fitting.append(path)
    return fitting


def _triggers(surface: Surface, paths: list[str]) -> list[Edit]:
    return [Entry(skills.trigger(path, str(skills.description(surface.files[path])))) for path in paths]


def _fits_budgets(edits: list[Edit], surface: Surface, budgets: Budgets) -> bool:
    # The guards are slow to import, and a report on a sound harness does not need them.
    from rsi_core.harness.guards.budgets import problems

    try:
        return not any(problems(surface, surface.changes_to(delta.apply(surface, edits)), budgets))
    except Invalid:
        return False


def warnings(surface: Surface) -> Iterator[str]:
    if (size := components(surface).get("system", (0, 0))[1]) > SYSTEM_CHARS:
        yield f"The system prompt has {size:,} characters, over {SYSTEM_CHARS:,}. Every request pays for them."
    memory = _files(surface, "memory")
    if (size := sum(len(file.data) for file in memory.values())) > MEMORY_BYTES:
        yield f"Memory takes {size // 1024:,} KB, over {MEMORY_BYTES // 1024} KB. Remove what no longer holds."
    if len(memory) > MEMORY_FILES:
        yield f"Memory has {len(memory)} files, over {MEMORY_FILES}. Merge or remove some."


def repairs(surface: Surface, budgets: Budgets) -> Iterator[Draft]:
    yield from islice(_dropped_skills(surface), _REPAIRS_AT_ONCE)
    if paths := untriggered(surface, budgets)[:_TRIGGERS_AT_ONCE]:
        notes = (
            f"{surface.rules} does not point to {count(len(paths), 'skill')}, which the agent may overlook."
        )
        yield Draft("skill triggers", "rules", _triggers(surface, paths), notes)


def _dropped_skills(surface: Surface) -> Iterator[Draft]:
    for path, why in dropped(surface).items():
        name = skills.folder_name(path)
        text = _repaired(name, surface.files[path].text)
        # The guards would accept a repair that leaves the skill dropped, so it is checked here.
        if skills.description(File(data=text.encode())):
            yield Draft(f"repair {name}", "skill", [Write(path, text)], f"The host drops {path}: {why}.")


def _repaired(name: str, text: str) -> str:
    found = _FRONTMATTER.match(text)
    head, body = (found[1], text[found.end() :]) if found else ("", text)
    fields = _FIELD.findall(head)
    stated = next((_plain(value) for key, value in fields if key.lower() == "description"), "")
    prose = [line for line in body.split("\n") if line.strip("#-` \t")]
    opening = next((line for line in prose if not line.startswith("#")), prose[0] if prose else name)
    description = one_line((stated or opening).strip("#\"' "), 280)
    others = {key: value for key, value in fields if key.lower() not in ("name", "description")}
    lines = [
        _quoted("name", name),
        _quoted("description", description),
        *starmap(_repaired_field, others.items()),
    ]
    return "\n".join(["---", *_FIELD.sub("", head).splitlines(), *lines, "---", "", body.lstrip("\n")])


def _plain(value: str) -> str:
    return " ".join(re.sub(r"\A[ \t]*[>|][-+]?[ \t]*$", "", value, flags=re.M).split())


def _quoted(key: str, text: str) -> str:
    return f"{key}: {json.dumps(text, ensure_ascii=False)}"


def _repaired_field(key: str, value: str) -> str:
    """A field of the frontmatter, quoted only if the host cannot parse it as it is."""
    field = f"{key}:{value.rstrip()}"
    broken = skills.read(File(data=f"---\n{field}\n---\n".encode())).error
    return _quoted(key, _plain(value)) if broken else field
