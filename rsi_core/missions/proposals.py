"""Reading a model's edits so that no placeholder and no stray code fence reaches a harness."""

import re
from collections.abc import Iterator
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rsi_core.harness.delta import Append, Edit, Replace, Write
from rsi_core.harness.guards.refusal import refuse, shown
from rsi_core.missions import placeholders, replies
from rsi_core.missions.replies import Proposal

_MARKDOWN = MarkdownIt()
# A fence with one of these languages holds prose, or a SKILL.md that a model took for YAML.
_PROSE = frozenset({"", "markdown", "md", "text", "txt", "plaintext", "yaml", "xml"})
_MARKDOWN_NAMES = ("markdown", "md")
_MARKDOWN_FENCE = re.compile(r"^```(?:markdown|md)$", re.MULTILINE)
_REPLY_TAG = re.compile(r"</?(?:edits|notes|append|replace|write|old|new)(?: path=[^>]*)?>|<!\[CDATA\[")
_FENCE = re.compile(r"^[ \t>]*(?:(?:[*+-]|\d+[.)]) +)?(?:`{3,}[^`\n]*|~{3,}.*)$", re.MULTILINE)
_UNPAIRED = "the text has a ``` fence without its partner. Remove it."


def read(reply: str, notes_budget: int) -> Proposal:
    """A fence around the whole of an edit's text is taken off. Any other mistake raises Invalid."""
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
    # The first and last fences may also belong to two separate code blocks.
    nested = _FENCE.search(inner)
    wraps = not nested or bool(nested[0].strip("`~ "))
    wraps |= lines[0].strip("`~ ") in _MARKDOWN_NAMES and not _MARKDOWN_FENCE.search(inner)
    return _unfenced(inner, path) if wraps and lines[0].strip("`~ ").lower() in _PROSE else text


def _problems(edit: Edit) -> Iterator[str]:
    if placeholders.is_in_path(edit.path):
        yield "this path is a placeholder. Give the file's real path."
    old, text = (edit.old, edit.new) if isinstance(edit, Replace) else ("", getattr(edit, "text", ""))
    markdown = edit.path.endswith(".md")
    if markdown:
        blocks = _MARKDOWN.parse(text)
        prose = _outside_code(text, blocks)
    else:
        # `...` can be valid code, so a script is refused only if all its lines are placeholders.
        prose = [line for line in text.split("\n") if line.strip() and not line.startswith("#!")]
        prose = prose if all(map(placeholders.is_in_line, prose)) else []
    # The replaced text can begin or end within a code block. Then, as in a script, fences are only counted.
    if markdown and not _FENCE.search(old):
        yield from _fence_problems(edit, blocks)
    elif (len(_FENCE.findall(text)) - len(_FENCE.findall(old))) % 2:
        yield _UNPAIRED
    known = {line.strip() for line in old.split("\n")}
    for line in (line for line in prose if line.strip() not in known):
        if placeholders.is_in_line(line):
            yield f'"{shown(line)}" is a placeholder. Write the real text in its place.'
        elif tag := _REPLY_TAG.search(placeholders.without_code(line)):
            yield f"{tag[0]} belongs to the reply's format, and must not stand inside the text."
        elif "```" in placeholders.without_code(line):
            yield _UNPAIRED
    if isinstance(edit, Append) and not re.search(r"\w|[…}]|\.\.\.", text):
        yield "the text to append has no words. To change nothing, leave <edits> empty."


def _fence_problems(edit: Edit, blocks: list[Token]) -> Iterator[str]:
    fences = [block for block in blocks if block.type == "fence"]
    if not all(map(_is_closed, fences)):
        yield _UNPAIRED
    elif any(not fence.content.strip() for fence in fences):
        yield "the text has an empty code fence. Remove it."
    elif isinstance(edit, Append | Write) and fences and fences == blocks:
        yield "the text is only a code block. Write a sentence that tells the agent when to do what."
    elif any(fence.info in _MARKDOWN_NAMES and fence.markup == "```" for fence in fences):
        yield "the text has a ```markdown fence. Write rules without one, or quote an example between ~~~ lines."


def _is_closed(fence: Token) -> bool:
    """A closed fence spans its content and one more line at each end."""
    return fence.map is not None and fence.map[1] - fence.map[0] == len(fence.content.splitlines()) + 2


def _outside_code(text: str, blocks: list[Token]) -> list[str]:
    """Text that is indented as a whole is not taken for code."""
    kinds = ("fence", "code_block") if len(blocks) > 1 else ("fence",)
    code = {number for block in blocks if block.type in kinds and block.map for number in range(*block.map)}
    return [line for number, line in enumerate(text.split("\n")) if number not in code]
