"""Dangerous Python."""

import ast
import re
import shlex
import warnings
from collections.abc import Callable, Iterator

from rsi_core.harness.guards import dangers, shell
from rsi_core.harness.guards.dangers import Finding

_RUNS_COMMAND = re.compile(r"os\.(?:system|popen|exec\w+)|subprocess\.\w+")
_RUNS_CODE = re.compile(r"exec|eval|(?:pickle|marshal)\.loads?")
_USES_NETWORK = re.compile(
    r"(?:requests|httpx|urllib3?|urllib\.request|aiohttp)\.\w+|.*\.(?:urlopen|post|request|sendall|sendto|recv)"
)
_TAKES_OVER_STREAMS = re.compile(r"os\.dup2|pty\.spawn")


def syntax_error(source: str) -> int | None:
    """The line of the first syntax error."""
    parsed = _parse(source)
    return parsed if isinstance(parsed, int) else None


def scan(source: str) -> Iterator[Finding]:
    tree = _parse(source)
    if isinstance(tree, int):
        return
    module = _Module(tree)
    fetched = module.carrying(lambda node: module.calls(node, _USES_NETWORK))
    exposed = module.carrying(module.is_whole_environment)
    has_socket = any(module.name(call.func).startswith("socket.") for call in module.all_calls)
    for call in module.all_calls:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        found = []
        if module.calls(call, _RUNS_COMMAND) and arguments:
            found += [finding.problem for finding in shell.scan(_command_line(arguments[0]))]
        if module.calls(call, _RUNS_CODE) and any(map(fetched, arguments)):
            found.append(dangers.DOWNLOAD)
        if module.calls(call, _USES_NETWORK) and any(map(exposed, arguments)):
            found.append(dangers.ENVIRONMENT)
        if module.calls(call, _TAKES_OVER_STREAMS) and has_socket:
            found.append(dangers.REVERSE_SHELL)
        yield from (
            Finding(call.lineno, danger, ast.get_source_segment(source, call) or "") for danger in found
        )
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and _names_credentials(node.value):
            yield Finding(node.lineno, dangers.CREDENTIALS, str(node.value))


def _names_credentials(value: object) -> bool:
    # A string with spaces is a message or a docstring.
    return isinstance(value, str) and " " not in value and bool(dangers.CREDENTIAL_FILE.search(value))


class _Module:
    def __init__(self, tree: ast.Module) -> None:
        self._nodes = list(ast.walk(tree))
        self.all_calls = [node for node in self._nodes if isinstance(node, ast.Call)]
        self._imported = {
            alias.asname or alias.name: f"{node.module}.{alias.name}"
            if isinstance(node, ast.ImportFrom)
            else alias.name
            for node in self._nodes
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        }
        self._looked_into = {
            node.value
            for node in self._nodes
            if isinstance(node, ast.Subscript) or (isinstance(node, ast.Attribute) and node.attr == "get")
        }

    def name(self, node: ast.AST) -> str:
        """The dotted name of an expression, whatever it was imported as."""
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        first = self._imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""
        return ".".join([first, *reversed(attributes)])

    def calls(self, node: ast.AST, names: re.Pattern[str]) -> bool:
        return isinstance(node, ast.Call) and bool(names.fullmatch(self.name(node.func)))

    def is_whole_environment(self, node: ast.AST) -> bool:
        return self.name(node) == "os.environ" and node not in self._looked_into

    def carrying(self, is_source: Callable[[ast.AST], bool]) -> Callable[[ast.AST], bool]:
        """A test for whether an expression holds a value from a source, directly or through variables."""
        variables: set[str] = set()

        def carries(expression: ast.AST) -> bool:
            return any(
                is_source(node) or (isinstance(node, ast.Name) and node.id in variables)
                for node in ast.walk(expression)
            )

        bindings: list[tuple[ast.expr, ast.expr]] = []
        for node in self._nodes:
            if isinstance(node, ast.Assign):
                bindings += [(target, node.value) for target in node.targets]
            elif isinstance(node, ast.withitem) and node.optional_vars:
                bindings.append((node.optional_vars, node.context_expr))
        for target, value in sorted(bindings, key=lambda binding: binding[0].lineno):
            if isinstance(target, ast.Name) and carries(value):
                variables.add(target.id)
        return carries


def _parse(source: str) -> ast.Module | int:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        return error.lineno or 1
    except (ValueError, RecursionError, MemoryError):
        return 1


def _command_line(node: ast.expr) -> str:
    """What is known of a command before it runs."""
    if isinstance(node, ast.List | ast.Tuple):
        return shlex.join(map(_command_line, node.elts))
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_command_line, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else "_"
