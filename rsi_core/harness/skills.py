"""A skill's frontmatter, read as the host reads it, and the line in the rules file that points to a skill."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import yaml

from rsi_core.harness import extent, scopes
from rsi_core.harness.surface import File, Surface
from rsi_core.text import one_line

_TRIGGER_DESCRIPTION_CHARS = 100
# A heading that speaks of skills, and all up to the next heading of its level.
_SKILLS_SECTION = re.compile(r"^(#+) .*\bskills?\b.*((?:\n(?!\1 |# ).*)*)", re.IGNORECASE | re.MULTILINE)
# Hosts parse YAML 1.2, where only these scalars are not text. PyYAML parses 1.1, which adds `no`, dates and more.
_NOT_TEXT = re.compile(
    r"|~|null|Null|NULL|true|True|TRUE|false|False|FALSE|0o[0-7]+|0x[0-9a-fA-F]+"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)


@dataclass(frozen=True)
class Skill:
    body: str
    name: str | None = None
    description: str | None = None
    # Why the host cannot read the frontmatter.
    error: str | None = None


def read(file: File) -> Skill:
    text = file.text.replace("\r", "\n")
    end = text.find("\n---", 3)
    if not text.startswith("---") or end < 0:
        return Skill(text, error="the file does not start with frontmatter between two `---` lines")
    body = text[end + 4 :].strip()
    try:
        fields = _text_fields(text[4:end])
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 2}" if mark else ""
        return Skill(body, error=f"the frontmatter is not valid YAML{where}")
    return Skill(body, fields.get("name"), fields.get("description"))


def frontmatter(file: File) -> str:
    found = re.match(r"\s*---[ \t]*\n(.*?)(?:---|\Z)", file.text.replace("\r", "\n"), re.S)
    return found[1] if found else ""


def all_fields(head: str) -> dict[str, str] | None:
    """Each key of frontmatter with the source of its value. None unless it is YAML without a merge."""
    try:
        root = _Composer(head).get_single_node()
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return None
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    if any(key.value == "<<" for key, _ in pairs):
        return None
    return {
        str(key.value): head[value.start_mark.index : value.end_mark.index].strip() for key, value in pairs
    }


def description(file: File) -> str | None:
    """What the host shows the model. None means that the host drops the skill."""
    return read(file).description


def is_offered(file: File) -> bool:
    """Whether the host tells the model of a skill, which its frontmatter can turn off."""
    head = file.text.partition("\n---")[0]
    return bool(description(file)) and not re.search(r"^(disable-model-invocation|hide): *true", head, re.M)


def scope(surface: Surface, path: str) -> list[str]:
    """The globs of a skill that the host lists only once the agent has read a matching file."""
    key = surface.layout.scope_key
    return (
        scopes.patterns(surface.files[path].text, key) if key and surface.component(path) == "skill" else []
    )


def folder_name(path: str) -> str:
    return PurePosixPath(path).parent.name


def of_script(path: str) -> str:
    """The path of the skill that a script belongs to."""
    return "/".join([*path.split("/")[:3], "SKILL.md"])


def always_on_size(surface: Surface) -> int:
    """Characters that every request carries: rules, the system prompt, and each skill's name and description."""
    size = sum(len(surface.files[path].text) for path in surface.always_on())
    for path, file in surface.files.items():
        is_listed = path.endswith("/SKILL.md") and not extent.is_nested(surface.layout, path)
        if is_listed and (skill := read(file)).description:
            size += len(skill.name or folder_name(path)) + len(skill.description)
    return size


def has_trigger(rules: str, path: str, name: str | None = None) -> bool:
    """Whether the rules speak of this skill as a skill, by its folder or its own name. The bare name is not enough."""
    names = "|".join(map(re.escape, {folder_name(path), name or folder_name(path)}))
    word = rf"(?<![\w-])(?:{names})(?![\w-])"
    marked = r"[`*\"']+[\w-]+[`*\"']+"
    others = rf"(?:,? (?:and |or )?{marked})*"
    in_prose = rf"{word}[`*\"']*{others} skills?\b|\bskills?:?{others},? (?:and |or )?[`*\"']+{word}"
    in_paths = rf"skills/{word}|skill:(?://)?{word}|{word}/SKILL\.md"
    # People invoke a skill as `$name` or `/name`. The case tells it from a variable such as `$PATH`.
    invoked = rf"(?<![^\s`*(\[\"'])[$/]{word}(?![/=]|\.\w)"
    listings = "\n".join(section for _, section in _SKILLS_SECTION.findall(rules))
    return bool(
        re.search(f"{in_prose}|{in_paths}", rules, re.IGNORECASE)
        or re.search(invoked, rules)
        or re.search(rf"[`*\[]{word}[`*\]]|^\s*[-*|] +{word} *(?:[:|(–—]|- |$)", listings, re.MULTILINE)
    )


def trigger(path: str, description: str) -> str:
    return f"- Skill `{folder_name(path)}` ({path}): {one_line(description, _TRIGGER_DESCRIPTION_CHARS)}"


def _text_fields(frontmatter: str) -> dict[str, str]:
    # PyYAML refuses tabs anywhere between tokens, and the host only as indentation.
    source = re.sub(r"\S.*", lambda line: line[0].replace("\t", " "), frontmatter)
    root = _Composer(source).get_single_node()
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return {key.value: value.value.strip() for key, value in pairs if _is_text(key) and _is_text(value)}


def _is_text(node: yaml.Node) -> bool:
    if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
        return False
    return bool(node.style) or not _NOT_TEXT.fullmatch(node.value)


class _Composer(yaml.BaseLoader):
    """Refuses YAML that PyYAML accepts and the hosts do not. It builds no objects, so no tag runs."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping = super().compose_mapping_node(anchor)
        seen = set()
        for key, value in mapping.value:
            if _is_text(key) and key.value in seen:
                raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=key.start_mark)
            seen.add(key.value if _is_text(key) else None)
            written = value.start_mark.buffer[value.start_mark.pointer : value.end_mark.pointer]
            if written.startswith(("'", '"', "[", "{")) and re.search(r"\n[^\s\]}#]", written):
                raise yaml.MarkedYAMLError(problem="a line is not indented", problem_mark=value.end_mark)
        return mapping
