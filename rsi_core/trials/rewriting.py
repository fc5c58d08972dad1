"""Keeping a rewritten prompt from giving its fix away."""

import re

from rsi_core.errors import Invalid
from rsi_core.harness.guards.refusal import shown

MAX_PROMPT_CHARS = 2_000
# A prompt may repeat a shorter line of the fix, since it may have to state a name or a signature.
_MIN_LEAK_CHARS = 24
_DECLARATION = re.compile(r"(?:export |pub |async )*(?:def|class|fn|func|function|type|interface) ")


def accept(reply: str, diff: str) -> str:
    found = re.findall(r"(?<!`)<prompt>(.*?)</prompt>", reply, re.S)
    if len(found) != 1 or not (prompt := str(found[0]).strip()).strip("…. "):
        raise Invalid("Answer with exactly one <prompt>…</prompt> that is not empty.")
    if len(prompt) > MAX_PROMPT_CHARS:
        raise Invalid(f"The prompt has {len(prompt):,} characters, and the limit is {MAX_PROMPT_CHARS:,}.")
    added = (" ".join(line[1:].split()) for line in diff.split("\n") if re.match(r"\+(?!\+\+ )", line))
    for line in added:
        if len(line) >= _MIN_LEAK_CHARS and not _DECLARATION.match(line) and line in " ".join(prompt.split()):
            raise Invalid(f'The prompt gives away "{shown(line)}". Describe the behaviour, not the code.')
    return prompt
