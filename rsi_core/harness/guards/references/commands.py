"""The programs, scripts, targets and paths that shell commands depend on."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rsi_core.harness.guards.references.reference import (
    Kind,
    Reference,
    evident_path,
    literal_path,
    stands_for_a_value,
)
from rsi_core.text import shell_syntax

SHELL_LANGUAGES = {"bash", "dash", "ksh", "sh", "shell", "shellscript", "zsh"}
# Names that always mean a program, and are not also common words.
TOOLS = re.compile(
    r"python[\d.]*|pip[3x]?|uvx?|pytest|tox|nox|pipenv|pdm|conda|ruff|mypy|pyright|flake8|pylint|isort|pre-commit"
    r"|np[mx]|pnpm|yarn|bunx?|deno|tsc|jest|vitest|mocha|eslint|cargo|rustc|gofmt|golangci-lint|mvn|gradle|dotnet"
    r"|rspec|rubocop|phpunit|cmake|ctest|bazel|gcc|docker|docker-compose|kubectl|terraform|shellcheck|jq|rg"
)
# With arguments, these are commands too.
_WORDS_THAT_RUN = re.compile(
    r"g?make|just|poetry|node|ruby|perl|php|(?:ba|z)?sh|source|cd|cat|git|go(?= [a-z]+(?: |$))"
)
_INTERPRETERS = re.compile(r"python[\d.]*|(?:ba|da|z)?sh|source|\.|node|tsx|ts-node|ruby|perl|php")
# Every path that these are given must exist. Another program may be told where to write.
_READERS = re.compile(
    r"cat|cd|head|tail|less|ls|wc|pytest|unittest|mypy|ruff|flake8|pylint|jest|vitest|mocha|eslint"
)
_RUNNERS = re.compile(
    r"(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|pnpm|npm|yarn) exec|(?:npx|bunx|uvx)(?= )"
)
# pnpm and yarn run a script without `run`. These names are not commands of their own.
_USUAL_SCRIPTS = re.compile(
    r"test|build|lint|format|fmt|dev|type-?check|generate|codegen|validate|verify|preview|e2e|coverage|[\w-]+:[\w:-]+"
)
_MAKE_OPTION_WITH_VALUE = re.compile(r"-[CfIoW]|--(?:directory|file|makefile|include-dir)")
_DISCOURAGED = re.compile(r"#.*\b(?:bad|wrong|never|not|don['’]t|avoid|broken)\b", re.I)


def is_evident(source: str) -> bool:
    """Whether this is a command even if nothing around it says so."""
    source = re.sub(r"^(?:[A-Z_]+=\S* +)+", "", source)
    first, _, rest = source.partition(" ")
    if not rest or rest.startswith(("=", ":=", "+=", "is ", "in ")):
        return False
    common = _WORDS_THAT_RUN.match(source)
    return bool(
        TOOLS.fullmatch(first) or (common and common[0] == first) or evident_path(first) or first[:2] == "./"
    )


def references(source: str) -> Iterator[Reference]:
    # A placeholder in angle brackets would be read as two redirections.
    root = shell_syntax.parse(re.sub(r"<[\w./-][\w ./-]*(?<! )>", "NAME", source))
    if root.has_error:
        return
    lines = ["", *source.split("\n")]
    for node in shell_syntax.walk(root):
        line = shell_syntax.line_of(node)
        if node.type in ("function_definition", "test_command"):
            head = shell_syntax.text_of(node).partition("\n")[0]
            yield from (Reference("made", name, line) for name in _made(re.findall(r"[\w./-]+", head)))
        elif node.type == "command":
            above = lines[line - 1] if lines[line - 1].lstrip().startswith("#") else ""
            if _DISCOURAGED.search(f"{above}\n{lines[line]}"):
                continue
            command = shell_syntax.Command.of(node)
            written = [text.partition(">")[2].strip("> ") for text in command.redirects]
            yield from (Reference("made", name, line) for name in _made(written))
            yield from (Reference(kind, name, line) for kind, name in _of_command(command.words))


def _of_command(words: Sequence[str], *, fetched: bool = False) -> Iterator[tuple[Kind, str]]:
    """A program is `fetched` if a runner such as `npx` finds it, so that it need not be on the PATH."""
    program, *arguments = words
    if "/" in program:
        yield from _script(program)
    elif not fetched and re.fullmatch(r"[a-z][\w.+-]*", program) and not stands_for_a_value(program):
        yield ("script" if evident_path(program) else "program"), program

    name = shell_syntax.base_name(program)
    if runner := _RUNNERS.match(" ".join([name, *arguments])):
        inner = words[len(runner[0].split()) :]
        if inner and not inner[0].startswith("-"):
            yield from _of_command(inner, fetched=True)
    elif _INTERPRETERS.fullmatch(name):
        yield from _of_interpreter(name, arguments)
    elif name in ("make", "gmake"):
        for before, word in pairwise(["", *arguments]):
            if _is_name(word) and not _MAKE_OPTION_WITH_VALUE.fullmatch(before):
                yield "target", word
    elif name == "just":
        yield from (("recipe", word) for word in arguments[:1] if _is_name(word))
    elif name in ("npm", "pnpm", "yarn", "bun") and (script := _package_script(name, arguments)):
        yield ("script" if evident_path(script) else "package script"), script.removeprefix("./")
    else:
        yield from _of_arguments(name, arguments)


def _of_interpreter(name: str, arguments: Sequence[str]) -> Iterator[tuple[Kind, str]]:
    for at, word in enumerate(arguments):
        rest = arguments[at + 1 :]
        if word == "-m" and rest and name.startswith("python"):
            if "." in rest[0] and (module := literal_path(rest[0].replace(".", "/"))):
                yield "path", module
            yield from _of_arguments(rest[0], rest[1:])
        elif not word.startswith("-"):
            yield from _script(word) if evident_path(word) or word.startswith("./") else ()
            yield from _of_arguments("", rest)
        elif re.fullmatch(r"-[uBIOSvx]+|--test|--[\w-]+=.*", word):
            continue
        # Any other option may take code or a value.
        return


def _of_arguments(name: str, arguments: Sequence[str]) -> Iterator[tuple[Kind, str]]:
    for before, word in pairwise(["", *arguments]):
        is_value = before.startswith("--") or before in ("-k", "-m", "-o", "-p", "-t")
        if (_READERS.fullmatch(name) and not is_value) or (name.startswith("pip") and before == "-r"):
            if path := evident_path(word):
                yield "path", path
        else:
            creates = name in ("mkdir", "venv") or "clone" in arguments or is_value or "=" in word
            for made in _made([word.rpartition("=")[2]]):
                yield "made", f"{made}/" if creates else made


def _package_script(manager: str, arguments: Sequence[str]) -> str | None:
    match [word for word in arguments if word not in ("-s", "--silent")]:
        case _ if "--if-present" in arguments:
            return None
        case ["run" | "run-script", script, *_] if _is_name(script):
            return script
        case ["test", *_] if manager == "npm":
            return "test"
        case [script, *_] if manager in ("pnpm", "yarn") and _USUAL_SCRIPTS.fullmatch(script):
            return script
    return None


def _script(word: str) -> Iterator[tuple[Kind, str]]:
    if path := literal_path(word):
        yield "script", path


def _made(words: Sequence[str]) -> Iterator[str]:
    return (path.rstrip("/") for word in words if (path := literal_path(word)))


def _is_name(word: str) -> bool:
    return not (word.startswith("-") or word.isdigit() or word.isupper() or stands_for_a_value(word))
