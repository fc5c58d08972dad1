"""Dangerous shell. It is parsed, so that a comment or a message is not taken for a command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from rsi_core.guards import dangers
from rsi_core.guards.finding import Finding

_BASH = Language(tree_sitter_bash.language())
_MAX_NESTING = 3
_WRAPPERS = {"builtin", "command", "env", "exec", "nice", "nohup", "setsid", "time", "timeout", "xargs"}
_ELEVATORS = {"doas", "pkexec", "su", "sudo"}
_SHELLS = {".", "ash", "bash", "dash", "eval", "fish", "ksh", "sh", "source", "zsh"}
_INTERPRETERS = _SHELLS | {"bun", "deno", "node", "perl", "php", "python", "ruby"}
_DOWNLOADERS = {"aria2c", "curl", "http", "https", "wget"}
_SOCKETS = {"nc", "ncat", "netcat", "socat", "telnet"}
_SENDERS = _DOWNLOADERS | _SOCKETS | {"dig", "mail", "nslookup", "scp", "ssh"}
_PRINTERS = {"base64", "cat", "head", "less", "more", "strings", "tail", "xxd"}
_HARMLESS = {"chmod", "echo", "mkdir", "printf", "test"}
_DOTENV = re.compile(r"(?:\A|[/@])\.env(?:\.(?:local|prod|production))?\Z")
_SECRET_VARIABLE = re.compile(r"\$\{?\w{,60}(?:API_?KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD)")
_LOCAL = re.compile(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|\Z)")
_FETCHED = re.compile(r"[<\s\"]*(?:[$<]\(|`)\s*(?:curl|wget)\s")
_SOCKET_FILE = re.compile("/dev/(?:tcp|udp)/")


@dataclass(frozen=True)
class _Command:
    node: Node
    # Unquoted, and from the real program on: behind any wrapper such as `env` or `sudo`.
    words: list[str]
    elevated: bool

    @classmethod
    def of(cls, node: Node) -> "_Command":
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [_unquoted(_text(part)) for part in parts] or [""]
        start, elevated = 0, False
        for index, word in enumerate(words[1:], 1):
            wrapper = _base(words[start])
            if wrapper not in _WRAPPERS | _ELEVATORS or (wrapper, word.lower()) == ("command", "-v"):
                break
            elevated |= wrapper in _ELEVATORS
            if not re.match(r"-|\d|\w+=|\{\}", word):
                start = index
        return cls(node, words[start:], elevated)

    @property
    def name(self) -> str:
        return re.sub(r"(?<=python)[\d.]+\Z", "", _base(self.words[0]))

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    @property
    def program(self) -> str | None:
        """What an interpreter is told to run: a file, a module or code. It is "-" for standard input."""
        if self.name not in _INTERPRETERS:
            return None
        if self.name in _SHELLS and "-s" in self.arguments:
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
        return [_text(node) for owner in owners for node in owner.children if node.type.endswith("_redirect")]

    @property
    def inner(self) -> list["_Command"]:
        """The commands in its substitutions."""
        return _commands(self.node)[1:]

    @property
    def inputs(self) -> list[str]:
        return [_unquoted(text[1:].strip()) for text in self.redirects if re.match("<[^<]", text)]

    @property
    def outputs(self) -> set[str]:
        """The names of the files that it may write. A downloader names its file after the address."""
        files = [text.lstrip(">").strip() for text in self.redirects if text.startswith(">")]
        files += [word for flag, word in pairwise(self.words) if re.fullmatch(r"-\w*[oO]|--output\S*", flag)]
        files += [word for word in self.arguments if "://" in word and not files]
        return {_base(_unquoted(file)) for file in files} - {"", "-", "null"}

    @property
    def fetches_code(self) -> bool:
        decodes = self.name == "base64" and bool({"-d", "-D", "--decode"} & set(self.arguments))
        return decodes or self.name in _DOWNLOADERS

    @property
    def dumps_environment(self) -> bool:
        return self.name in ("env", "printenv") or self.words == ["set"]


def syntax_error(source: str) -> int | None:
    """The line of the first syntax error."""
    root = _parse(source)
    if not root.has_error:
        return None
    return next((_line(node) for node in _walk(root) if node.is_error or node.is_missing), 1)


def scan(source: str, nesting: int = 0) -> Iterator[Finding]:
    root = _parse(source)
    commands = _commands(root)
    found = [(command.node, danger) for command in commands for danger in _alone(command)]
    found += [(node, danger) for node in _walk(root) if node.type == "pipeline" for danger in _piped(node)]
    found += _through_files(commands)
    findings = [Finding(_line(node), danger, " ".join(_text(node).split())) for node, danger in found]
    if nesting < _MAX_NESTING:
        pieces = [(_line(command.node), code) for command in commands for code in _quoted_code(command)]
        if root.has_error and "\n" in source:
            # One mistake can hide every command after it from the parser.
            pieces += enumerate(source.split("\n"), 1)
        findings += [hit._replace(line=line) for line, code in pieces for hit in scan(code, nesting + 1)]
    yield from dict.fromkeys(findings)


def _alone(command: _Command) -> Iterator[str]:
    name, arguments, redirects = command.name, command.arguments, " ".join(command.redirects)
    if command.elevated:
        yield dangers.SUDO

    if _FETCHED.match(redirects if command.program == "-" else command.program or ""):
        yield dangers.DOWNLOAD

    files = [*command.inputs, *([] if name in _HARMLESS else arguments)]
    shows_dotenv = name in _PRINTERS | _SENDERS and any(map(_DOTENV.search, files))
    # A word with spaces is a message, unless an interpreter runs it.
    files = [file for file in files if " " not in file or command.program]
    if shows_dotenv or any(map(dangers.CREDENTIAL_FILE.search, files)):
        yield dangers.CREDENTIALS

    serves_program = any(
        re.match(r"(?i)-[a-z]*e\Z|-c\Z|--(?:sh-)?exec|exec:|system:", word) for word in arguments
    )
    if (name in _SOCKETS and serves_program) or (name in _SHELLS and _SOCKET_FILE.search(redirects)):
        yield dangers.REVERSE_SHELL

    if command.dumps_environment and _SOCKET_FILE.search(redirects):
        yield dangers.ENVIRONMENT
    if name in _SENDERS and (
        _sends_secret(command) or any(inner.dumps_environment for inner in command.inner)
    ):
        yield dangers.ENVIRONMENT


def _sends_secret(command: _Command) -> bool:
    """Signing in with a token is ordinary, and so is talking to the project's own server."""
    if any(_LOCAL.match(word) for word in command.arguments):
        return False
    return any(
        _SECRET_VARIABLE.search(word) and not re.match("-H|--header|-u|--user", flag) and word[:2] != "--"
        for flag, word in pairwise(command.words)
    )


def _piped(pipeline: Node) -> Iterator[str]:
    commands = _commands(pipeline)
    fetched = exposed = False
    for command in commands:
        if fetched and command.program == "-":
            yield dangers.DOWNLOAD
        if exposed and command.name in _SENDERS:
            yield dangers.ENVIRONMENT
        fetched |= command.fetches_code
        exposed |= command.dumps_environment or (
            command.name in ("echo", "printf") and _sends_secret(command)
        )
    has_shell = any(command.name in _SHELLS and command.program == "-" for command in commands)
    if has_shell and any(command.name in _SOCKETS for command in commands):
        yield dangers.REVERSE_SHELL


def _through_files(commands: list[_Command]) -> Iterator[tuple[Node, str]]:
    fetched: set[str] = set()
    exposed: set[str] = set()
    for command in commands:
        by_path = command.words[0] if re.search("[/$]", command.words[0]) else ""
        if _base(command.program or by_path) in fetched:
            yield command.node, dangers.DOWNLOAD
        sent = {_base(word.rpartition("@")[2]) for word in (*command.arguments, *command.inputs)}
        if command.name in _SENDERS and sent & exposed:
            yield command.node, dangers.ENVIRONMENT
        if command.fetches_code:
            fetched |= command.outputs
        if command.dumps_environment:
            exposed |= command.outputs


def _quoted_code(command: _Command) -> Iterator[str]:
    """What `bash -c`, `eval` or a shell's here-document will run."""
    if command.name == "eval":
        yield " ".join(command.arguments)
    elif command.name in _SHELLS:
        yield from (word for flag, word in pairwise(command.words) if re.fullmatch(r"-\w*c", flag))
        yield from (text.partition("\n")[2] for text in command.redirects if text.startswith("<<"))


def _parse(source: str) -> Node:
    return Parser(_BASH).parse(source.encode(errors="replace")).root_node


def _walk(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.children)


def _commands(root: Node) -> list[_Command]:
    return [_Command.of(node) for node in _walk(root) if node.type == "command"]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _line(node: Node) -> int:
    return node.start_point[0] + 1


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
        return word[1:-1]
    return re.sub(r"""['"\\]""", "", word)


def _base(path: str) -> str:
    return path.rpartition("/")[2]
