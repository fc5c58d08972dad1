"""What is amiss with a harness as it stands, and the candidates that put it right."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from rsi_core import skills
from rsi_core.delta import Entry, Write
from rsi_core.layout import Component
from rsi_core.sessions.records import Draft
from rsi_core.surface import File, Surface
from rsi_core.text import count, one_line

SYSTEM_CHARS, MEMORY_BYTES, MEMORY_FILES = 8_000, 512 * 1024, 50
# Each is paid for on every request, so a large collection gets its triggers a few at a time.
_TRIGGERS_AT_ONCE, _REPAIRS_AT_ONCE = 10, 3
_FRONTMATTER = re.compile(r"\s*---\n(.*?)^---[ \t]*\n?", re.S | re.M)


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
    read = {path: skills.read(file) for path, file in _files(surface, "skill").items()}
    return {
        path: skill.error or "the frontmatter has no description"
        for path, skill in read.items()
        if not skill.description
    }


def untriggered(surface: Surface) -> list[str]:
    rules = surface.files.get(surface.rules, File(data=b"")).text
    return [
        path
        for path, file in _files(surface, "skill").items()
        if skills.is_offered(file) and not skills.has_trigger(rules, path)
    ]


def warnings(surface: Surface) -> Iterator[str]:
    if (size := components(surface).get("system", (0, 0))[1]) > SYSTEM_CHARS:
        yield f"The system prompt has {size:,} characters, over {SYSTEM_CHARS:,}. Every request pays for them."
    memory = _files(surface, "memory")
    if (size := sum(len(file.data) for file in memory.values())) > MEMORY_BYTES:
        yield f"Memory takes {size // 1024:,} KB, over {MEMORY_BYTES // 1024} KB. Remove what no longer holds."
    if len(memory) > MEMORY_FILES:
        yield f"Memory has {len(memory)} files, over {MEMORY_FILES}. Merge or remove some."


def repairs(surface: Surface) -> Iterator[Draft]:
    for path, why in list(dropped(surface).items())[:_REPAIRS_AT_ONCE]:
        name = skills.folder_name(path)
        notes = f"The host drops {path}: {why}."
        yield Draft(
            f"repair {name}", "skill", [Write(path, _repaired(name, surface.files[path].text))], notes
        )
    if paths := untriggered(surface)[:_TRIGGERS_AT_ONCE]:
        entries = [
            Entry(skills.trigger(path, str(skills.description(surface.files[path])))) for path in paths
        ]
        notes = (
            f"{surface.rules} does not point to {count(len(paths), 'skill')}, which the agent may overlook."
        )
        yield Draft("skill triggers", "rules", list(entries), notes)


def _repaired(name: str, text: str) -> str:
    found = _FRONTMATTER.match(text)
    head, body = (found[1], text[found.end() :]) if found else ("", text)
    stated = re.search(r"^description:[ \t]*(\S.*)", head, re.M | re.I)
    prose = [line for line in body.split("\n") if line.strip("#-` \t")]
    opening = next((line for line in prose if not line.startswith("#")), prose[0] if prose else name)
    description = one_line((stated[1] if stated else opening).strip("#\"' "), 280)
    others = re.sub(r"^(?:name|description):.*\n", "", head, flags=re.M | re.I)
    fields = f"name: {json.dumps(name)}\ndescription: {json.dumps(description, ensure_ascii=False)}\n"
    return f"---\n{fields}{others}---\n\n{body.lstrip(chr(10))}"
