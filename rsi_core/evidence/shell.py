"""The commands in a shell call, and what each is for. The call is only split here, and is never run."""

import re
from dataclasses import dataclass, replace
from typing import Literal

_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<-? *\\?['"]?([A-Za-z_]\w*)['"]?(.*)(?s:.*?)(?:\n[ \t]*\1$|\Z)""", re.M
)
_COMMAND = re.compile(
    r"""((?:'[^']*+'|"(?:[^"\\]++|\\.|(?!))*+"|\\.|(?<=[<>])&|&>|(?<!\S)#[^\n]*+|[^|&;\n]|(?!))*+)(&&|\|\||\|&?|[;&\n]|\Z)""",
    re.S,
)
# Keywords, variables and wrappers, which stand before the program that does the work.
_PREFIX = re.compile(
    r"""(?:[({!]\s*|\w+=\$\(|\w+=(?:'[^']*'|"[^"]*"|\S*)(?:\s+|$)"""
    r"|(?:if|then|elif|else|while|until|do|time|env|sudo|nohup|exec)\s+"
    r"|(?:g?timeout|xargs|stdbuf)\s+(?:(?:-\S+|\d\S*|\{\})\s+)*)*"
)
_INLINE_SHELL = re.compile(r"""(?:ba|z)?sh -\w*c (['"])(.*)\1""", re.S)
_READS = re.compile(
    r"(?:z?cat|bat|head|tail|less|more|sed|g?awk|[zef]?grep|rg|ag|ack|nl|tac|cut|sort|uniq|tr|tee|jq|yq|diff"
    r"|strings|xxd|od|column|man|curl|wget|journalctl|dmesg|gh (?:\w+ (?:view|list|diff|checks)|api)"
    r"|git(?: -[Cc] \S+| --\S+)* (?:diff|log|show|grep|blame|reflog|stash (?:show|list))"
    r"|(?:docker|podman|kubectl|pm2)\b.* logs|tmux capture-pane|find .* -exec)(?!\S)"
)
_INCIDENTAL = re.compile(
    r"(?:cd|pushd|popd|pwd|ls|tree|find|fd|wc|du|stat|file|echo|printf|true|false|:|test|\[\[?|which|type"
    r"|command -v|export|set|unset|read|sleep|wait|date|mkdir|touch|rm|cp|mv|kill|pkill|pgrep|ps|lsof|exit"
    r"|for|done|fi|[)}]|git (?:status|branch|ls-files|rev-parse))(?!\S)|\S+ --(?:version|help)\b|$"
)

# `runs` executes the project's code or tools, `reads` prints text that already exists, and `incidental` does neither.
Role = Literal["runs", "reads", "incidental"]


@dataclass(frozen=True)
class Command:
    # As it was written, without a here-document's body.
    text: str
    # The operator after it, which is empty for the last command.
    then: str
    # Whether its input is the output of the command before it.
    piped: bool = False

    @property
    def bare(self) -> str:
        """The program's name and its arguments."""
        return re.sub(r"^\S*/(?=\S)", "", _PREFIX.sub("", self.text, count=1))

    @property
    def program(self) -> str:
        return next(iter(self.bare.split()), "").rstrip(")")

    @property
    def role(self) -> Role:
        bare = self.bare
        return "reads" if _READS.match(bare) else "incidental" if _INCIDENTAL.match(bare) else "runs"


def commands(call: str) -> list[Command]:
    found: list[Command] = []
    for written, operator in _COMMAND.findall(_HERE_DOCUMENT.sub(r"\2", call).replace("\\\n", " ")):
        if (text := written.strip()) and not text.startswith("#"):
            then = {"\n": ";", "|&": "|"}.get(operator, operator)
            command = Command(text, then, piped=bool(found) and found[-1].then == "|")
            inline = _INLINE_SHELL.match(command.bare)
            inner = commands(inline[2]) if inline else []
            found += [*inner[:-1], replace(inner[-1], then=then)] if inner else [command]
    return [*found[:-1], replace(found[-1], then="")] if found else []


def unchecked(chain: list[Command]) -> list[Command]:
    """The commands that can fail while the whole call still exits 0."""
    last_break = max((at for at, command in enumerate(chain) if command.then in (";", "||", "&")), default=-1)
    return [command for at, command in enumerate(chain) if at <= last_break or command.then == "|"]
