"""Candidates that teach a remedy which the sessions show. Their wording is in the templates beside this file."""

import json
import re
import unicodedata

from jinja2 import Environment, PackageLoader, StrictUndefined

from rsi_core.errors import Invalid
from rsi_core.evidence.sessions import corrections, failures, remedies, words
from rsi_core.evidence.sessions.records import Draft, Findings, Incident, Trouble
from rsi_core.evidence.sessions.remedies import Remedy
from rsi_core.harness import delta, skills
from rsi_core.harness.delta import Edit, Entry, Write
from rsi_core.harness.guards import content
from rsi_core.harness.layout import CODE, Component
from rsi_core.harness.surface import File, Surface
from rsi_core.missions.lesson import Lesson
from rsi_core.text import one_line
from rsi_core.text.masking import MASK
from rsi_core.text.words import slug

MAX_DRAFTS = 5
_CHUNKS = "read-large-output"
# A line of the rules already covers a correction if it has this share of the correction's words.
_COVERED = 0.8
# Both skills say to read a file before editing it, so a harness needs only one.
_READ_FIRST = {"edit-old-text-does-not-match", "edit-file-was-not-read-first"}


def _line(text: str, size: int = 200) -> str:
    """One line with no invisible characters, and nothing that opens an HTML comment or tag."""
    seen = "".join(
        letter
        for letter in one_line(text, size)
        if letter.isprintable() and not re.search("VARIATION|FILLER|JOINER", unicodedata.name(letter, ""))
    )
    return re.sub(r"<(?=!--|/?[a-zA-Z][\w-]*>)", "‹", seen)


def _code(text: str, size: int = 200) -> str:
    return "`" + _line(text, size).replace("`", "'") + "`"


_TEMPLATES = Environment(
    loader=PackageLoader("rsi_core.evidence.sessions"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "code": _code,
    "yaml": lambda text: json.dumps(one_line(text, 280), ensure_ascii=False),
}


def _render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(**values).strip()


def drafts(findings: Findings, surface: Surface) -> list[Draft]:
    found: dict[str, Draft] = {}
    makers = {"error": _skill, "size": _script, "correction": _rule}
    for trouble in (trouble for trouble in findings.troubles if trouble.aim.kind in makers):
        draft = makers[trouble.aim.kind](trouble, surface) if trouble.concerns(surface.host) else None
        if draft and _harmless(draft, surface):
            found.setdefault(min(_alike(draft.title)), draft)
    return list(found.values())[:MAX_DRAFTS]


def _harmless(draft: Draft, surface: Surface) -> bool:
    """A command that worked in a session may be unsafe to teach, such as a download that is piped to a shell."""
    try:
        return not any(content.problems(surface, surface.changes_to(delta.apply(surface, draft.edits))))
    except Invalid:
        return False


def _draft(
    trouble: Trouble, example: Incident, title: str, component: Component, edits: list[Edit], advice: str
) -> Draft:
    notes = _render("notes", trouble=trouble, example=example)
    lesson = Lesson(
        cue=_line(trouble.aim.title),
        text=one_line(advice, 400),
        evidence=one_line(notes, 400),
        confidence=min(0.9, round(0.3 + 0.1 * trouble.spread + 0.1 * (trouble.times > 1), 1)),
    )
    return Draft(title, component, edits, notes, trouble.aim, lesson)


def _place(surface: Surface, component: Component, name: str) -> str:
    return surface.layout.places[component][0].replace("NAME", name)


def _alike(name: str) -> set[str]:
    return _READ_FIRST if name in _READ_FIRST else {name}


def _has_skill(surface: Surface, name: str) -> bool:
    return any(path.endswith(f"/{each}/SKILL.md") for each in _alike(name) for path in surface.files)


def _prose(surface: Surface) -> list[str]:
    return [
        file.text
        for path, file in surface.files.items()
        if surface.component(path) not in (None, "settings", *CODE) and not file.binary
    ]


def _skill_name(example: Incident, remedy: Remedy) -> str:
    """The name says what the skill is about, and stays the same as more sessions are read."""
    if remedy.kind == "edit" or failures.will_recur(example):
        return slug(example.key if remedy.kind == "edit" else example.cause, "error")
    subject = re.sub(r"^(?:cd \S+ && )+", "", remedy.wrong)
    return slug(f"find {subject}" if remedy.kind == "path" else f"run {subject}", "error")


def _skill(trouble: Trouble, surface: Surface) -> Draft | None:
    if not (found := remedies.best(trouble)):
        return None
    example, remedy = found
    name = _skill_name(example, remedy)
    phrases = [[example.said]] if len(example.said) > 20 else []
    phrases += [[f"`{remedy.wrong}`", f"`{remedy.right}`"]] if remedy.right else []
    already_said = any(all(part in text for part in phrase) for text in _prose(surface) for phrase in phrases)
    if already_said or _has_skill(surface, name):
        return None
    values = {"name": name, "trouble": trouble, "example": example, "remedy": remedy}
    summary, _, steps = _render("advice", cause=example.cause, **values).partition("\n")
    text = _render("skill", summary=summary, steps=steps.strip(), **values)
    return _draft(trouble, example, name, "skill", [Write(_place(surface, "skill", name), text)], summary)


def _script(trouble: Trouble, surface: Surface) -> Draft | None:
    if not (found := remedies.best(trouble)) or _has_skill(surface, _CHUNKS):
        return None
    example, path = found[0], _place(surface, "script", _CHUNKS).replace("FILE", "chunk.sh")
    skill = Write(
        _place(surface, "skill", _CHUNKS), _render("chunks", name=_CHUNKS, script=path, example=example)
    )
    edits: list[Edit] = [skill, Write(path, _render("chunk.sh"))]
    return _draft(trouble, example, _CHUNKS, "script", edits, _summary(skill))


def _summary(file: Write) -> str:
    return skills.description(File(data=file.text.encode())) or ""


def _rule(trouble: Trouble, surface: Surface) -> Draft | None:
    worded = [example.rule for example in trouble.examples]
    if not any(worded) and trouble.spread > 1:
        # An order that was given in several sessions is a standing instruction, whatever its wording.
        worded = [corrections.order(example.said) for example in trouble.examples]
    if not (rules := [rule for rule in worded if rule and MASK not in rule]):
        return None
    lines = [
        corrections.stems(corrections.key(line)) for text in _prose(surface) for line in text.split("\n")
    ]
    said = [corrections.stems(key) for key in (trouble.aim.key, *map(corrections.key, rules))]
    if any(words.share(stems, line) >= _COVERED for stems in said for line in lines):
        return None
    # The earliest wording, which later sessions do not change.
    rule = _line(rules[-1])
    title = slug(rule.replace("'", ""), "rule")
    return _draft(trouble, trouble.examples[0], title, "rules", [Entry(f"- {rule}")], rule)
