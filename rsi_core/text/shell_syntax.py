"""Shell source as commands. It is parsed, so that a comment or a message is not taken for a command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_WRAPPERS = {"builtin", "command", "env", "exec", "nice", "nohup", "setsid", "time", "timeout", "xargs"}
_ELEVATORS = {"doas", "pkexec", "su", "sudo"}
SHELLS = {".", "ash", "bash", "dash", "eval", "fish", "ksh", "sh", "source", "zsh"}
_INTERPRETERS = SHELLS | {"bun", "deno", "node", "perl", "php", "python", "ruby"}
DOWNLOADERS = {"aria2c", "curl", "http", "https", "wget"}
# Valid shell that the grammar lacks, and what to read in its place.
_GAPS = {r"\b(for \w+) do\b": r"\1; do", r"\b10#(?=\$)": "", r"(?<=\d)<>": "<"}


@dataclass(frozen=True)
class Command:
    node: Node
    # Unquoted, and without any leading wrapper such as `env` or `sudo`.
    words: list[str]
    elevated: bool

    @classmethod
    def of(cls, node: Node) -> "Command":
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [_unquoted(text_of(part)) for part in parts] or [""]
        start, elevated = 0, False
        for index, word in enumerate(words[1:], 1):
            wrapper = base_name(words[start])
            if wrapper not in _WRAPPERS | _ELEVATORS or (wrapper, word.lower()) == ("command", "-v"):
                break
            elevated |= wrapper in _ELEVATORS
            if not re.match(r"-|\d|\w+=|\{\}", word):
                start = index
        return cls(node, words[start:], elevated)

    @property
    def name(self) -> str:
        return re.sub(r"(?<=python)[\d.]+\Z", "", base_name(self.words[0]))

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    @property
    def program(self) -> str | None:
        """What an interpreter is told to run: a file, a module or code. It is "-" for standard input."""
        if self.name not in _INTERPRETERS:
            return None
        if self.name in SHELLS and "-s" in self.arguments:
            return "-"
        program = next((word for word in self.arguments if word == "-" or not word.startswith("-")), "-")
        return "-" if program == "/dev/stdin" else program

    @property
    def redirects(self) -> list[str]:
        statement = self.node.parent
        # The grammar gives the last command's redirects to the whole pipeline or list.
        while (
            statement and statement.type in ("pipeline", "list") and statement.end_byte == self.node.end_byte
        ):
            statement = statement.parent
        owners = (
            [self.node, statement] if statement and statement.type == "redirected_statement" else [self.node]
        )
        return [
            text_of(node) for owner in owners for node in owner.children if node.type.endswith("_redirect")
        ]

    @property
    def inner(self) -> list["Command"]:
        """The commands in its substitutions."""
        return commands_in(self.node)[1:]

    @property
    def inputs(self) -> list[str]:
        return [_unquoted(text[1:].strip()) for text in self.redirects if re.match("<[^<]", text)]

    @property
    def outputs(self) -> set[str]:
        """The names of the files that it may write. A downloader names its file after the address."""
        files = [text.lstrip(">").strip() for text in self.redirects if text.startswith(">")]
        files += [word for flag, word in pairwise(self.words) if re.fullmatch(r"-\w*[oO]|--output\S*", flag)]
        files += [word for word in self.arguments if "://" in word and not files]
        return {base_name(_unquoted(file)) for file in files} - {"", "-", "null"}

    @property
    def fetches_code(self) -> bool:
        decodes = self.name == "base64" and bool({"-d", "-D", "--decode"} & set(self.arguments))
        return decodes or self.name in DOWNLOADERS

    @property
    def dumps_environment(self) -> bool:
        return self.name in ("env", "printenv") or self.words == ["set"]


def syntax_error(source: str) -> int | None:
    """The line of the first syntax error."""
    root = parse(source)
    if not root.has_error:
        return None
    return next((line_of(node) for node in walk(root) if node.is_error or node.is_missing), 1)


def parse(source: str) -> Node:
    for gap, equivalent in _GAPS.items():
        source = re.sub(gap, equivalent, source)
    return Parser(_BASH).parse(f"{source}\n".encode(errors="replace")).root_node


def walk(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.children)


def commands_in(root: Node) -> list[Command]:
    return [Command.of(node) for node in walk(root) if node.type == "command"]


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
        return word[1:-1]
    return re.sub(r"""['"\\]""", "", word)


def base_name(path: str) -> str:
    return path.rpartition("/")[2]
