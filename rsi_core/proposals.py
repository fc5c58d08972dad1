"""Reading a model's edits so that no placeholder and no stray code fence reaches a harness."""

import re
from collections.abc import Iterator
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rsi_core import replies
from rsi_core.delta import Append, Edit, Replace, Write
from rsi_core.guards.refusal import refuse, shown
from rsi_core.replies import Proposal

_MARKDOWN = MarkdownIt()
# A fence with one of these languages holds prose, or a SKILL.md that a model took for YAML.
_PROSE = frozenset({"", "markdown", "md", "text", "txt", "plaintext", "yaml", "xml"})
_STUFF = r"(?:text|rules?|contents?|instructions?|words|description|notes?|changes?|file|replacement|skill)"
# A whole line that only stands for what should be there. List marks and a frontmatter key may precede it.
_PLACEHOLDER_LINE = re.compile(
    rf"""[\s>*+#-]*(?:\d+[.)]\s*)?(?:(?:name|description):\s*)?["'`*]*(?:
        …|\.\.\.|(?-i:TODO|TBD|NAME)|placeholder|lorem\ ipsum.*
        |[<\[({{]+[\w\s…-]*\b{_STUFF}\b[\w\s…-]*\b(?:here|unchanged)[\s….]*[>\])}}]+
        |[<\[{{]+(?:(?:insert|add|write|your|the|a|new)[\s_-]+)+{_STUFF}[\w\s-]*[>\]}}]+
        |(?:(?:your|insert|add|write|put|the|new)\ )*{_STUFF}\ (?:goes\ |go\ )?here
        |(?:the\ )?(?:new\ )?{_STUFF}\ to\ (?:add|append|insert)(?:\ at\ the\ end)?
        |the\ whole\ file|its\ replacement|the\ new\ rule|your\ own\ words|(?-i:text)
    )["'`*.]*\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER_PATH = re.compile(
    r"…|\.\.\.|[<>*]|(?:^|/)(?:NAME|(?i:(?:your|my)?[-_]?skill[-_]name))(?:[./]|$)"
)
_REPLY_TAG = re.compile(r"</?(?:edits|notes|append|replace|write|old|new)(?: path=[^>]*)?>")
_FENCE = re.compile(r"^[ \t>]*(?:`{3,}[^`\n]*|~{3,}.*)$", re.MULTILINE)


def read(reply: str, notes_budget: int) -> Proposal:
    """A fence around the whole of an edit's text is taken off. Any other slip refuses the reply."""
    proposal = replies.parse_proposal(reply, notes_budget)
    edits = [_unwrapped(edit) for edit in proposal.edits]
    refuse(f"{shown(edit.path)}: {problem}" for edit in edits for problem in _problems(edit))
    return replace(proposal, edits=edits)


def _unwrapped(edit: Edit) -> Edit:
    if isinstance(edit, Append | Write):
        return replace(edit, text=_unfenced(edit.text, edit.path))
    if isinstance(edit, Replace) and not _FENCE.search(edit.old):
        bare = _unfenced(edit.new, edit.path)
        return edit if bare == edit.new else replace(edit, new=bare.removesuffix("\n"))
    return edit


def _unfenced(text: str, path: str) -> str:
    """The fence may hold others of its own length, which Markdown itself would not allow."""
    lines = text.strip().split("\n")
    if len(lines) < 2 or not _FENCE.fullmatch(lines[0]) or lines[-1].strip() not in ("```", "````", "~~~"):
        return text
    inner = "".join(f"{line}\n" for line in lines[1:-1])
    if not path.endswith(".md"):
        return inner
    # Otherwise the text may only begin with one code block and end with another.
    nested = _FENCE.search(inner)
    wraps = not nested or bool(nested[0].strip("`~ ")) or lines[0].strip("`~ ") in ("markdown", "md")
    return _unfenced(inner, path) if wraps and lines[0].strip("`~ ").lower() in _PROSE else text


def _problems(edit: Edit) -> Iterator[str]:
    if _PLACEHOLDER_PATH.search(edit.path):
        yield "this path is a placeholder. Give the file's real path."
    old, text = (edit.old, edit.new) if isinstance(edit, Replace) else ("", getattr(edit, "text", ""))
    markdown = edit.path.endswith(".md")
    blocks = _MARKDOWN.parse(text) if markdown else []
    # Within code, `...` can be meant, and so can a tag. A script that is nothing else is not.
    prose = (
        _outside_code(text, blocks) if markdown else text.strip().split("\n") if text.count("\n") < 2 else []
    )
    for line in (line for line in prose if line.strip() not in map(str.strip, old.split("\n"))):
        if len(line) < 200 and _PLACEHOLDER_LINE.fullmatch(line):
            yield f'"{shown(line)}" is a placeholder. Write the real text in its place.'
        elif markdown and (tag := _REPLY_TAG.search(re.sub("`[^`]*`", "", line))):
            yield f"{tag[0]} belongs to the reply's format, and must not stand inside the text."
    if (len(_FENCE.findall(text)) - len(_FENCE.findall(old))) % 2:
        yield "the text has a ``` fence without its partner. Remove it."
    elif isinstance(edit, Append | Write) and blocks and all(block.type == "fence" for block in blocks):
        yield "the text is only a code block. Write a sentence that tells the agent when to do what."


def _outside_code(text: str, blocks: list[Token]) -> list[str]:
    code = {number for block in blocks if block.type == "fence" and block.map for number in range(*block.map)}
    return [line for number, line in enumerate(text.split("\n")) if number not in code]
