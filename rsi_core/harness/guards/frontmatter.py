"""The host silently ignores a file with bad frontmatter, so a delta may not add one or break one."""

import re
import tomllib
from collections.abc import Iterator

from rsi_core.harness import skills
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.surface import Change, File, Surface

_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_MAX_NAME_CHARS = 64
_ALWAYS = re.compile(r"---\n(?:(?!---).*\n)*?alwaysApply: *true\b")


def problems(base: Surface, changes: list[Change]) -> Iterator[str]:
    existing = {skills.folder_name(path): path for path in base.files if base.component(path) == "skill"}
    deleted = {change.path for change in changes if change.after is None}
    for change in changes:
        path, before, after = change.path, change.before, change.after
        if after is None:
            continue
        if (fault := unloadable(base, path, after)) and not (before and unloadable(base, path, before)):
            yield f"{path}: {fault}"
        if base.component(path) != "skill":
            continue
        folder = skills.folder_name(path)
        if before:
            # A skill that the host already drops cannot get worse.
            if skills.description(before):
                inherited = set(_faults(before, folder))
                yield from (f"{path}: {fault}" for fault in _faults(after, folder) if fault not in inherited)
        elif not _NAME.fullmatch(folder) or len(folder) > _MAX_NAME_CHARS:
            yield (
                f'"{shown(folder)}" cannot name a skill. For its folder and its `name`, use 1 to '
                f"{_MAX_NAME_CHARS} characters: a-z, 0-9 and single hyphens between them."
            )
        elif folder in existing and existing[folder] not in deleted:
            yield f"{path}: the skill {existing[folder]} has this name. Edit it, or choose another."
        else:
            yield from (f"{path}: {fault}" for fault in _faults(after, folder))


def unloadable(base: Surface, path: str, file: File) -> str | None:
    component = base.component(path)
    if component == "subagent" and path.endswith(".toml"):
        return _unloadable_toml(file, base.layout.subagent_keys)
    if component == "subagent" and not ((found := skills.read(file)).name and found.description):
        return (
            "the host would drop this subagent. Start it with frontmatter that has `name` and `description`."
        )
    # A host that scopes rules by paths loads every other one always.
    in_folder = component == "rule" and not base.layout.scope_key and path != base.layout.places["rule"][0]
    if in_folder and not skills.description(file) and not _ALWAYS.match(file.text):
        return "the host would not load this rule. Give it frontmatter with `alwaysApply: true` or a `description`."
    return None


def _unloadable_toml(file: File, keys: tuple[str, ...]) -> str | None:
    fix = f"Give it the strings {', '.join(f'`{key}`' for key in keys)}."
    try:
        values = tomllib.loads(file.text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        return f"the host would drop this subagent, which is not valid TOML: {error}. {fix}"
    if all(isinstance(text, str) and text.strip() for text in map(values.get, keys)):
        return None
    return f"the host would drop this subagent. {fix}"


def _faults(file: File, folder: str) -> Iterator[str]:
    skill = skills.read(file)
    if skill.error:
        yield (
            f"{skill.error}, so the host would drop the skill. Start with these four lines, and quote the "
            f'description: `---`, `name: {folder}`, `description: "When to use it"`, `---`.'
        )
        return
    if skill.name != folder:
        yield f"the frontmatter's name must equal the folder's. Write `name: \"{folder}\"`."
    if not skill.description:
        yield 'the frontmatter has no description, so the host would drop the skill. Add `description: "…"`.'
