"""Following shell code, and handing each command to the module that knows its program."""

import posixpath
import re
from collections.abc import Sequence

from tree_sitter import Node

from rsi_core.judging import names
from rsi_core.judging.files import Files, join, text_of
from rsi_core.judging.route import make, packages, scripts
from rsi_core.judging.route.packages import PYTHON_TASKS
from rsi_core.judging.route.walk import (
    CHECKS,
    SETTING_OPTION,
    Place,
    Route,
    Use,
    Walk,
    follow_all,
    option_values,
)
from rsi_core.text import shell_syntax
from rsi_core.text.shell_syntax import SHELLS, Command, base_name

_RUNNERS = names.listed(
    "pytest py.test unittest nose2 nosetests tox nox jest mocha _mocha vitest ava tap tape uvu jasmine karma "
    "playwright cypress rspec phpunit pest bats prove busted ctest gotestsum"
)
_BUILD_TOOLS = names.listed(
    "go cargo mvn mvnw gradle gradlew sbt dotnet mix swift deno dart flutter zig bazel"
)
_INTERPRETERS = SHELLS | names.listed(
    "python node nodejs deno bun tsx ts-node ruby perl php lua Rscript julia pwsh"
)
_MANAGERS = {"npm", "pnpm", "yarn", "bun", "composer"}
_SCRIPT_RUNNERS = {"npm-run-all", "run-s", "run-p", "concurrently"}
_WRAPPERS = names.listed(
    "npx bunx corepack c8 nyc cross-env dotenv xvfb-run uv uvx poetry pdm pipenv bundle coverage"
)
_TASK_FILES = {
    "rake": ("Rakefile", "rakefile", "Rakefile.rb"),
    "task": ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml"),
    "invoke": ("tasks.py",),
    "grunt": ("Gruntfile.js",),
    "gulp": ("gulpfile.js",),
    "turbo": ("turbo.json",),
    "nx": ("nx.json",),
    "lerna": ("lerna.json",),
}
_WORKSPACE_RUNNERS = {"turbo", "nx", "lerna"}
_OWN_FOLDER = re.compile(
    r"""\$\(dirname (?:-- )?"?\$(?:0|\{0\}|\{?BASH_SOURCE(?:\[0\])?\}?)"?\)|\$\{0%/\*\}"""
)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_TOX_COMMANDS = re.compile(r"^commands\w* *=(.*(?:\n[ \t].*)*)", re.M)
_MAX_DEPTH = 12
_WRAPPED = _RUNNERS | _INTERPRETERS | _MANAGERS | _WRAPPERS | {"make", "python3"}
_WRAPPED |= {*_TASK_FILES, *PYTHON_TASKS, *names.LINTER_SETTINGS}


def follow(command: str, files: Files, subdir: str) -> Route:
    follower = _Follower(files, builds_judge=False)
    if not follower.shell(command, Place((subdir,))):
        # If the check only builds, its build scripts are what judges the work.
        follower = _Follower(files, builds_judge=True)
        follower.shell(command, Place((subdir,)))
    follower.route.import_roots |= {subdir, join(subdir, "src")}
    return follower.route


class _Follower(Walk):
    def shell(self, source: str, place: Place, script: str = "") -> bool:
        key = source, place.folders[0]
        if key in self.followed or place.depth > _MAX_DEPTH:
            return self.followed.get(key, False)
        self.followed[key] = False
        source = _OWN_FOLDER.sub(lambda _: f"/{posixpath.dirname(script)}/.", source)
        known: dict[str, list[str]] = {}
        for node in shell_syntax.walk(shell_syntax.parse(source)):
            if node.type in ("variable_assignment", "for_statement"):
                self._assign(node, known, place)
            elif node.type == "command":
                command = Command.of(node)
                words = [each for word in command.words for each in _expand(word, known)] or [""]
                if words[0] in ("cd", "pushd"):
                    place = place.enter(self.folder(words[-1], place))
                else:
                    inputs = command.inputs if words[0] in SHELLS else []
                    self.followed[key] |= self.command([*words, *inputs], place, _use_of(command))
        return self.followed[key]

    def _assign(self, node: Node, known: dict[str, list[str]], place: Place) -> None:
        name = node.child_by_field_name("name") or node.child_by_field_name("variable")
        written = [shell_syntax.text_of(each).strip("'\"") for each in node.children_by_field_name("value")]
        if name is None or any("$(" in each for each in written):
            return
        words = [word for each in written for value in _expand(each, known) for word in value.split()]
        known[shell_syntax.text_of(name)] = words[:50]
        if shell_syntax.text_of(name) == "PYTHONPATH":
            self.route.import_roots |= {self.folder(part, place) for part in "".join(words).split(":")}
        elif shell_syntax.text_of(name) == "PATH":
            folders = {self.folder(part, place) for part in "".join(words).split(":") if "$PATH" not in part}
            self.route.paths |= {
                join(folder, name) for folder in folders for name in _RUNNERS | _INTERPRETERS
            }

    def command(self, words: Sequence[str], place: Place, use: Use) -> bool:
        name, rest = re.sub(r"(?<=python)[\d.]+$", "", base_name(words[0])), words[1:]
        self.route.programs.add(name)
        self.route.import_roots.add(place.folders[0])
        operands = [word for word in rest if not word.startswith("-")]
        is_tool = name in _RUNNERS or name in _BUILD_TOOLS or name in names.LINTER_SETTINGS
        if is_tool or name in _INTERPRETERS:
            for setting in option_values(rest, SETTING_OPTION) if name not in SHELLS | {"python"} else ():
                self.protect(self.existing(setting, place, (".js", ".cjs", ".mjs", ".ts", ".rb")), place)
            if "/" in words[0]:
                self.protect(self.candidates(words[0], place)[:1], place)
        if name == "tox":
            for body in _TOX_COMMANDS.findall(text_of(self.files, join(place.folders[0], "tox.ini"))):
                self.shell(re.sub(r"\{posargs[^}]*\}|\{tox_?(?:inidir|root)\}/", "", body), place.deeper)
        if name in _RUNNERS or (name == "node" and "--test" in rest):
            return scripts.runner(self, rest, place)
        if name == "deno" and operands[:1] == ["task"] and operands[1:]:
            return packages.script(self, operands[1], place, "deno.json") or bool(CHECKS.search(operands[1]))
        if name in names.LINTER_SETTINGS or (name in _BUILD_TOOLS and any(map(CHECKS.search, operands[:3]))):
            return True
        if name in ("make", "gmake", "just"):
            return make.follow(self, name, rest, place)
        if name in _WORKSPACE_RUNNERS:
            for script in filter(CHECKS.search, operands):
                packages.manager(self, "pnpm", ["--recursive", script], place)
        if name == "node" and (script := next(option_values(rest, re.compile("--run")), "")):
            return packages.script(self, script, place)
        if name in PYTHON_TASKS and any(
            packages.python_task(self, name, task, place) for task in operands[:2]
        ):
            return True
        if name in _TASK_FILES:
            self.route.paths |= {join(place.folders[0], file) for file in _TASK_FILES[name]}
            return True
        if name in _SCRIPT_RUNNERS:
            wanted = [word.removeprefix("npm:") for word in operands]
            return follow_all(
                packages.script(self, word, place) or self.shell(word, place.deeper) for word in wanted
            )
        if name in _MANAGERS and packages.manager(self, name, rest, place):
            return True
        if name in _WRAPPERS or name in _MANAGERS - {"bun"} or (name in _BUILD_TOOLS and rest[:1] == ["run"]):
            return self._unwrap(rest, place, use)
        if name in _INTERPRETERS:
            return scripts.interpreter(self, name, rest, place, use)
        return "/" in words[0] and scripts.script(self, words[0], rest, place, use)

    def _unwrap(self, words: Sequence[str], place: Place, use: Use) -> bool:
        for at, word in enumerate(words):
            if at and words[at - 1] in ("--include", "--exclude", "--omit", "--source"):
                continue
            if word == "-m" or (names.is_code(word) and self.existing(word, place)):
                return scripts.interpreter(self, "python", words[at:], place, use)
            is_option_value = at and words[at - 1] in ("--with", "--extra", "--group")
            if not is_option_value and (word in _WRAPPED or word.startswith("./")):
                return self.command(words[at:], place, use)
        return False


def _expand(word: str, known: dict[str, list[str]]) -> list[str]:
    use = next((use for use in _VARIABLE.finditer(word) if use[1] in known), None)
    return [word.replace(use[0], value) for value in known[use[1]]] if use else [word]


def _use_of(command: Command) -> Use:
    node: Node | None = command.node
    while node:
        if node.type in ("command_substitution", "process_substitution"):
            return "substituted"
        if node.parent and node.parent.type == "pipeline" and node.next_sibling:
            shown = re.match(r"tee|tail|head|cat", shell_syntax.text_of(node.parent.children[-1]))
            return "status" if shown else "output"
        node = node.parent
    kept = [text for text in command.redirects if re.match(r"1?>(?!&|\s*/dev/null|.*\.log)", text)]
    return "output" if kept else "status"
