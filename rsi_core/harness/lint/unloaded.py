"""The files of a harness that a host would drop, hide or cut, going by its layout."""

import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from rsi_core.harness import extent, imports, parts, skills
from rsi_core.harness.finding import Finding
from rsi_core.harness.guards import frontmatter
from rsi_core.harness.lint.repository import Repository
from rsi_core.harness.loading.expectations import Predictor, squeezed
from rsi_core.harness.surface import Surface

# Files that people keep beside their skills and subagents, and that are meant to be neither.
_NOTES = re.compile(
    r"(?i)/(?:_[^/]*|[^/]*(?:readme|index|template)|changelog|contributing|(?-i:(?!SKILL)[A-Z]+))\.md\Z"
)


def dropped(surface: Surface) -> Iterator[Finding]:
    largest = surface.layout.largest_rules
    for path, file in surface.files.items():
        if largest and len(file.data) > largest and surface.component(path) == "rules":
            size = f"it has {len(file.data):,} bytes, and the limit is {largest:,}"
            yield Finding(path, 1, "dropped", f"This file is not loaded: {size}.")
        elif why := _why_no_skill(surface, path):
            yield Finding(path, 1, "dropped", f"This skill is not loaded: {why}.")
        elif (why := frontmatter.unloadable(surface, path, file)) and _is_surely_unloadable(surface, path):
            yield Finding(path, 1, "dropped", why[0].upper() + why[1:])


def _why_no_skill(surface: Surface, path: str) -> str | None:
    layout, file = surface.layout, surface.files[path]
    if surface.component(path) == "skill":
        if layout.needs_plain_skill_file and file.data.startswith(BOM_UTF8):
            return "the file begins with a byte-order mark"
        if layout.needs_plain_skill_file and path in surface.links:
            return f"{path} is a link. Link its folder instead"
        skill = skills.read(file)
        may_be_mended = layout.mends_frontmatter and skill.error and skills.frontmatter(file)
        if layout.needs_description and not skill.description and not may_be_mended:
            return skill.error or "the frontmatter has no description"
        return None
    folder, name = posixpath.split(path)
    is_loose = folder in layout.tops("skill") and name.endswith(".md") and not _NOTES.search(path)
    if is_loose and not layout.takes_loose_skills and not _is_mentioned(surface, path):
        return f"it has to be {folder}/NAME/SKILL.md"
    return None


def _is_surely_unloadable(surface: Surface, path: str) -> bool:
    """Hosts mend some invalid YAML, a rule can have other triggers, and settings can complete a subagent."""
    file = surface.files[path]
    if _NOTES.search(path) or _is_mentioned(surface, path):
        return False
    is_plain = surface.component(path) == "subagent" and not skills.read(file).error
    return is_plain or not skills.frontmatter(file)


def _is_mentioned(surface: Surface, path: str) -> bool:
    """The agent can follow a pointer to any file."""
    name = posixpath.basename(path).encode()
    return any(name in file.data for other, file in surface.files.items() if other != path)


def namesakes(host: Predictor, surface: Surface) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for path, file in surface.files.items():
        if surface.component(path) not in ("skill", "prompt", "subagent") or _why_no_skill(surface, path):
            continue
        if frontmatter.unloadable(surface, path, file) or not (name := host.listed_as(surface, path)):
            continue
        other = first.setdefault(name, path)
        if surface.real(other) == surface.real(path):
            continue
        if surface.layout.lists_namesakes:
            yield Finding(path, 1, "duplicate", f"{other} has the same name, and both are listed.")
        elif surface.files[other].text != file.text:
            yield Finding(path, 1, "hidden", f"{other} has the same name, and only one of them is loaded.")


def hidden(surface: Surface, readers: Sequence[Surface], repository: Repository) -> Iterator[Finding]:
    """The rules files that the host passes over, unless one of the `readers` gets their text in another way."""
    read = [name for name in surface.layout.rules_names if name in surface.files]
    loaded = "\n".join(each.files[path].text for each in readers for path in each.always_on())
    for name in surface.layout.rules_names if read else ():
        # A file in another agent's folder is written for that agent.
        text = "" if name in read or "/" in name else repository.read(posixpath.join(repository.subdir, name))
        pointers = (posixpath.basename(each) for each in read if not each.endswith(name))
        if not text or name in loaded or any(each in text for each in pointers):
            continue
        known = squeezed(loaded)
        if any(squeezed(line) not in known for line in text.splitlines() if not line.startswith("#")):
            line = f"@{posixpath.relpath(f'/{name}', f'/{posixpath.dirname(read[0])}')}"
            fix = f"Add the line `{line}` to that file." if surface.layout.import_depth else "Merge the two."
            yield Finding(name, 1, "hidden", f"This file is not loaded, because {read[0]} exists. {fix}")


def cut(surface: Surface, repository: Repository) -> Iterator[Finding]:
    yield from _cut_rules(surface, repository)
    layout = surface.layout
    nested, described = layout.longest_nested, layout.longest_description(extent.settings_of(surface))
    for path, file in surface.files.items():
        component = surface.component(path)
        if nested and component == "nested" and len(file.text) > nested:
            # Comments and frontmatter are stripped first.
            text = imports.own_text(file.text) if layout.strips_comments else file.text
            if len(text.strip()) > nested:
                size = f"it has {len(file.text):,} characters, and the limit is {nested:,}"
                said = f"The file is cut off about here, unless the model has a very large context: {size}."
                yield Finding(path, file.text.count("\n", 0, nested) + 1, "cut", said)
        elif described and component == "skill" and skills.is_offered(file):
            length = len(skills.description(file) or "")
            if length > described:
                lines = enumerate(parts.lines_of(file), 1)
                line = next((at for at, text in lines if text.startswith("description")), 1)
                size = f"it has {length:,} characters, and the limit is {described:,}"
                yield Finding(path, line, "cut", f"The description is cut off: {size}.")


def _cut_rules(surface: Surface, repository: Repository) -> Iterator[Finding]:
    layout = surface.layout
    above = PurePosixPath(repository.subdir).parents
    # The settings of a folder above may raise the limit.
    if any(repository.read(str(folder / name)) for folder in above for name in layout.tops("settings")):
        return
    for path, file in surface.files.items():
        if line := parts.first_cut_line(surface, path):
            limit = layout.rules_limit(extent.settings_of(surface))
            yield Finding(
                path,
                line,
                "cut",
                f"The file is cut off here: it has {len(file.data):,} bytes, and the limit is {limit:,}. "
                "Shorten it, or raise that limit in the host's settings.",
            )
