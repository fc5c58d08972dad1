"""No change may reach the host's hooks or settings, which run commands and grant permissions. Not even indirectly."""

import posixpath
import re
from collections.abc import Iterator

from rsi_core.harness import extent, host_settings, skills
from rsi_core.harness.layout import FROZEN, is_within
from rsi_core.harness.surface import Change, File, Surface

_FIX = "Only a person may change those, by hand."
_INLINE_COMMAND = re.compile(r"```![\s\S]*?```|(?<!\S)!`[^`]+`")
# An escape or an anchor, with either of which a key can be spelled in another way.
_RESPELLING = re.compile(r"\\[xuU\n]|(?<![\w&])&[^\s&]")


def problems(base: Surface, changes: list[Change]) -> Iterator[tuple[str, str]]:
    run = _run_by_hooks(base)
    frozen = {base.real(path) for path in base.files if base.component(path) in FROZEN}
    for change in changes:
        paths = (change.path, change.real)
        if change.real in frozen or any(base.component(path) in FROZEN for path in paths):
            yield (
                change.path,
                f"this path cannot be edited: it belongs to the host's hooks or settings. {_FIX}",
            )
        elif base.component(change.path) == "script" and any(is_within(path, run) for path in paths):
            yield change.path, f"one of the host's hooks may run this script. {_FIX}"
        elif any(file and host_settings.is_partial(file.data) for file in (change.before, change.after)):
            yield change.path, f"this file has settings that may be secret, and rsi lacks them. {_FIX}"
        elif keys := _changed_keys(base, change):
            yield (
                change.path,
                f"`{keys[0]}` acts as a hook or a setting of the host. {_FIX} Leave it as it was.",
            )
        elif _commands(base, change.path, change.after) - _commands(base, change.path, change.before):
            yield (
                change.path,
                "the host would itself run a command that is marked with `!`, as it runs a hook. "
                "Take the `!` away, and tell the agent to run the command.",
            )
        elif _may_hide_keys(base, change):
            yield change.path, "the frontmatter is not plain YAML. Write it without escapes and anchors."


def _commands(base: Surface, path: str, file: File | None) -> set[str]:
    is_expanded = base.layout.expands_skills and base.component(path) in ("skill", "prompt")
    return set(_INLINE_COMMAND.findall(file.text)) if file and is_expanded else set()


def _may_hide_keys(base: Surface, change: Change) -> bool:
    """Where frontmatter cannot be parsed, `_blocks` finds a key only by its usual spelling."""
    if not base.layout.frozen_keys or base.component(change.path) not in ("skill", "prompt", "subagent"):
        return False
    before, after = (skills.frontmatter(file) if file else "" for file in (change.before, change.after))
    return after != before and skills.all_fields(after) is None and bool(_RESPELLING.search(after))


def _run_by_hooks(base: Surface) -> list[str]:
    """The folders of the skills that a hook names, or that have hooks themselves."""
    blocks = {path: _blocks(base, path, base.files[path]) for path in base.files}
    hooks = {path: each["hooks"] for path, each in blocks.items() if "hooks" in each}
    commands = "\n".join((*host_settings.commands(extent.settings_of(base)), *hooks.values()))
    folders = (
        posixpath.dirname(path)
        for path in base.files
        if base.component(path) == "skill"
        and (path in hooks or f"skills/{skills.folder_name(path)}/" in commands)
    )
    return [each for folder in folders for each in (folder, base.real(folder) or folder)]


def _changed_keys(base: Surface, change: Change) -> list[str]:
    before, after = (_blocks(base, change.path, file) for file in (change.before, change.after))
    return sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


def _blocks(base: Surface, path: str, file: File | None) -> dict[str, str]:
    """Each key of the file that acts as a hook or a setting, with its value."""
    if file is None or base.component(path) not in ("skill", "prompt", "subagent"):
        return {}
    if path.endswith(".toml"):
        harmless = (*base.layout.subagent_keys, *base.layout.subagent_options)
        values = host_settings.parse(path, file.text.encode()) or {}
        return {key: repr(value) for key, value in values.items() if key not in harmless}
    keys, head = base.layout.frozen_keys, skills.frontmatter(file)
    if (fields := skills.all_fields(head) if keys else {}) is not None:
        return {key: fields[key] for key in keys if key in fields}
    # A host may make sense of frontmatter that is not valid YAML.
    found = (re.search(rf"(?<![\w-]){re.escape(key)}\W*:.*(?:\n(?![\w-]+:).*)*", head) for key in keys)
    return {key: block[0] for key, block in zip(keys, found, strict=True) if block}
