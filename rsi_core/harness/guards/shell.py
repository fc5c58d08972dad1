"""Dangerous shell."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from rsi_core.harness.guards import dangers
from rsi_core.harness.guards.dangers import Finding
from rsi_core.text.shell_syntax import (
    DOWNLOADERS,
    SHELLS,
    Command,
    base_name,
    commands_in,
    line_of,
    parse,
    text_of,
    walk,
)

_MAX_NESTING = 3
_SOCKETS = {"nc", "ncat", "netcat", "socat", "telnet"}
_SENDERS = DOWNLOADERS | _SOCKETS | {"dig", "mail", "nslookup", "scp", "ssh"}
_PRINTERS = {"base64", "cat", "head", "less", "more", "strings", "tail", "xxd"}
_HARMLESS = {"chmod", "echo", "mkdir", "printf", "test"}
_DOTENV = re.compile(r"(?:\A|[/@])\.env(?:\.(?:local|prod|production))?\Z")
_SECRET_VARIABLE = re.compile(r"\$\{?\w{,60}(?:API_?KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD)")
_LOCAL = re.compile(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|\Z)")
_FETCHED = re.compile(r"[<\s\"]*(?:[$<]\(|`)\s*(?:curl|wget)\s")
_SOCKET_FILE = re.compile("/dev/(?:tcp|udp)/")


def scan(source: str, nesting: int = 0) -> Iterator[Finding]:
    root = parse(source)
    commands = commands_in(root)
    found = [(command.node, danger) for command in commands for danger in _in_command(command)]
    found += [
        (node, danger) for node in walk(root) if node.type == "pipeline" for danger in _in_pipeline(node)
    ]
    found += _through_files(commands)
    findings = [Finding(line_of(node), danger, " ".join(text_of(node).split())) for node, danger in found]
    if nesting < _MAX_NESTING:
        pieces = [(line_of(command.node), code) for command in commands for code in _quoted_code(command)]
        if root.has_error and "\n" in source:
            # One mistake can hide every command after it from the parser.
            pieces += enumerate(source.split("\n"), 1)
        findings += [hit._replace(line=line) for line, code in pieces for hit in scan(code, nesting + 1)]
    yield from dict.fromkeys(findings)


def _in_command(command: Command) -> Iterator[str]:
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
    if (name in _SOCKETS and serves_program) or (name in SHELLS and _SOCKET_FILE.search(redirects)):
        yield dangers.REVERSE_SHELL

    if command.dumps_environment and _SOCKET_FILE.search(redirects):
        yield dangers.ENVIRONMENT
    if name in _SENDERS and (
        _sends_secret(command) or any(inner.dumps_environment for inner in command.inner)
    ):
        yield dangers.ENVIRONMENT


def _sends_secret(command: Command) -> bool:
    """Signing in with a token is ordinary, and so is talking to the project's own server."""
    if any(_LOCAL.match(word) for word in command.arguments):
        return False
    return any(
        _SECRET_VARIABLE.search(word) and not re.match("-H|--header|-u|--user", flag) and word[:2] != "--"
        for flag, word in pairwise(command.words)
    )


def _in_pipeline(pipeline: Node) -> Iterator[str]:
    commands = commands_in(pipeline)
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
    has_shell = any(command.name in SHELLS and command.program == "-" for command in commands)
    if has_shell and any(command.name in _SOCKETS for command in commands):
        yield dangers.REVERSE_SHELL


def _through_files(commands: list[Command]) -> Iterator[tuple[Node, str]]:
    fetched: set[str] = set()
    exposed: set[str] = set()
    for command in commands:
        by_path = command.words[0] if re.search("[/$]", command.words[0]) else ""
        if base_name(command.program or by_path) in fetched:
            yield command.node, dangers.DOWNLOAD
        sent = {base_name(word.rpartition("@")[2]) for word in (*command.arguments, *command.inputs)}
        if command.name in _SENDERS and sent & exposed:
            yield command.node, dangers.ENVIRONMENT
        if command.fetches_code:
            fetched |= command.outputs
        if command.dumps_environment:
            exposed |= command.outputs


def _quoted_code(command: Command) -> Iterator[str]:
    """What `bash -c`, `eval` or a shell's here-document will run."""
    if command.name == "eval":
        yield " ".join(command.arguments)
    elif command.name in SHELLS:
        yield from (word for flag, word in pairwise(command.words) if re.fullmatch(r"-\w*c", flag))
        yield from (text.partition("\n")[2] for text in command.redirects if text.startswith("<<"))
