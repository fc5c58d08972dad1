"""Candidates that follow from the evidence alone. Their wording is in the templates beside this file."""

import hashlib
import json
import re
import unicodedata
from itertools import islice

from jinja2 import Environment, PackageLoader, StrictUndefined

from rsi_core import delta, skills
from rsi_core.delta import Edit, Entry, Write
from rsi_core.errors import Invalid
from rsi_core.guards import content
from rsi_core.layout import CODE, Component
from rsi_core.lessons import slug
from rsi_core.masking import MASK
from rsi_core.replies import Lesson
from rsi_core.sessions import corrections, failures, words
from rsi_core.sessions.excerpts import LINE_BREAK
from rsi_core.sessions.records import Draft, Findings, Trouble
from rsi_core.surface import File, Surface
from rsi_core.text import count, one_line

MAX_DRAFTS = 5
_CHUNKS, _BATCHES = "read-large-output", "work-in-batches"
# A line of the rules says what a correction said if it has this share of its words.
_COVERED = 0.8


def _line(text: str, size: int = 200) -> str:
    """Text that can neither end a code span, nor open a comment or a tag, nor hide from its reader."""
    seen = "".join(
        letter
        for letter in one_line(text, size)
        if letter.isprintable() and not re.search("VARIATION|FILLER|JOINER", unicodedata.name(letter, ""))
    )
    return re.sub(r"<(?=!--|/?[a-zA-Z][\w-]*>)", "‹", seen)


def _code(text: str, size: int = 200) -> str:
    return "`" + _line(text, size).replace("`", "'") + "`"


_TEMPLATES = Environment(
    loader=PackageLoader("rsi_core.sessions"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters |= {
    "code": _code,
    "counted": count,
    "yaml": lambda text: json.dumps(one_line(text, 280), ensure_ascii=False),
}


def _render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(**values).strip()


def drafts(findings: Findings, surface: Surface) -> list[Draft]:
    found: dict[str, Draft] = {}
    makers = {"error": _skill, "size": _script, "overlong": _batches, "correction": _rule}
    for trouble in findings.troubles:
        draft = makers[trouble.aim.kind](trouble, surface)
        if draft and _harmless(draft, surface):
            found.setdefault(draft.title, draft)
    return list(islice(found.values(), MAX_DRAFTS))


def _harmless(draft: Draft, surface: Surface) -> bool:
    """What worked in a session may be nothing to teach, such as a download that is piped to a shell."""
    try:
        return not any(content.problems(surface, surface.changes_to(delta.apply(surface, draft.edits))))
    except Invalid:
        return False


def _draft(trouble: Trouble, title: str, component: Component, edits: list[Edit], advice: str) -> Draft:
    notes = _render("notes", trouble=trouble, example=trouble.examples[0])
    lesson = Lesson(
        cue=_line(trouble.aim.title),
        text=one_line(advice, 400),
        evidence=one_line(notes, 400),
        confidence=min(0.9, round(0.3 + 0.1 * trouble.spread + 0.1 * (trouble.times > 1), 1)),
    )
    return Draft(title, component, edits, notes, trouble.aim, lesson)


def _place(surface: Surface, component: Component, name: str) -> str:
    return surface.layout.places[component][0].replace("NAME", name)


def _has(surface: Surface, name: str) -> bool:
    return any(path.endswith((f"/{name}/SKILL.md", f"/agents/{name}.md")) for path in surface.files)


def _prose(surface: Surface) -> list[str]:
    return [
        file.text
        for path, file in surface.files.items()
        if surface.component(path) not in (None, *CODE) and not file.binary
    ]


def _name(key: str) -> str:
    """It follows from the key alone, so that a trouble keeps its name while the evidence grows."""
    telling = re.sub(r"^bash: |<\w+>|\[Errno.*", " ", key).replace("'t ", "t ")
    whole = "-".join(re.findall("[a-z0-9]+", telling.lower()))
    if 0 < len(whole) <= 40 and key.isascii() and "<" not in key:
        return whole
    return f"{slug(whole, 'error')}-{hashlib.sha256(key.encode()).hexdigest()[:4]}"


def _skill(trouble: Trouble, surface: Surface) -> Draft | None:
    example, name = trouble.examples[0], _name(trouble.aim.key)
    # A command that was cut or masked is none to repeat.
    whole = not any(mark in f"{example.fix} {example.between}" for mark in ("…", MASK, LINE_BREAK, "`"))
    fix = example.fix if whole or example.tool != "bash" else None
    if not _recurs(trouble, fix):
        return None
    values = {"name": name, "trouble": trouble, "example": example, "fix": fix}
    cause = trouble.aim.key.partition(": ")[2]
    advice = _render(
        "advice",
        cause=cause,
        instead=fix and _instead(cause, example.call, fix),
        guess=failures.is_guess(example.tool, example.call, example.said),
        # Different calls that fail alike in one session are someone at work on one problem.
        stubborn=trouble.spread > 1 or trouble.times > 2 or len({one.call for one in trouble.examples}) == 1,
        **values,
    )
    signs = [[example.said]] if len(example.said) > 20 else []
    signs += [[f"`{example.call}`", f"`{fix}`"]] if fix and fix != example.call else []
    told = any(all(part in text for part in sign) for text in _prose(surface) for sign in signs)
    if not advice or told or _has(surface, name):
        return None
    summary, _, steps = advice.partition("\n")
    text = _render("skill", summary=summary, steps=steps.strip(), **values)
    return _draft(trouble, name, "skill", [Write(_place(surface, "skill", name), text)], summary)


def _recurs(trouble: Trouble, fix: str | None) -> bool:
    """Whether it has, or is bound to. A slip that was mended at once is worth no line of the rules."""
    example = trouble.examples[0]
    if trouble.times > 1:
        return True
    if not fix or example.tool != "bash":
        return False
    return example.call in fix or failures.comes_back(trouble.aim.key, example.said)


def _instead(cause: str, call: str, fix: str) -> str | None:
    """What stood in for a missing program, if nothing else changed."""
    before, program, after = call.partition(cause.removeprefix("no such program: "))
    if cause.startswith("no such program: ") and program and fix.startswith(before) and fix.endswith(after):
        return fix.removeprefix(before).removesuffix(after)
    return None


def _script(trouble: Trouble, surface: Surface) -> Draft | None:
    if _has(surface, _CHUNKS):
        return None
    path = _place(surface, "script", _CHUNKS).replace("FILE", "chunk.sh")
    skill = Write(
        _place(surface, "skill", _CHUNKS), _render("chunks", name=_CHUNKS, script=path, trouble=trouble)
    )
    return _draft(trouble, _CHUNKS, "script", [skill, Write(path, _render("chunk.sh"))], _summary(skill))


def _batches(trouble: Trouble, surface: Surface) -> Draft | None:
    if _has(surface, _BATCHES):
        return None
    component: Component = "subagent" if "subagent" in surface.layout.places else "skill"
    file = Write(_place(surface, component, _BATCHES), _render(f"batch-{component}", name=_BATCHES))
    return _draft(trouble, _BATCHES, component, [file], _summary(file))


def _summary(file: Write) -> str:
    return skills.description(File(data=file.text.encode())) or ""


def _rule(trouble: Trouble, surface: Surface) -> Draft | None:
    worded = [example.rule for example in trouble.examples]
    if not any(worded) and trouble.spread > 1:
        # What had to be said in several sessions is meant to last, however it was put.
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
    return _draft(trouble, slug(rule.replace("'", ""), "rule"), "rules", [Entry(f"- {rule}")], rule)
