"""The files through which a check's command runs, followed through shell scripts, make and package scripts.

A check also runs the program under test and the scripts that build it. Those are the agent's to change, so each
script is weighed by its name, by what it goes on to run, and by whether its output or its status is used.
"""

import fnmatch
import json
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from tree_sitter import Node

from rsi_core.harness.guards import shell_syntax
from rsi_core.harness.guards.shell_syntax import SHELLS, Command, base_name
from rsi_core.judging import imports, makefiles, names
from rsi_core.judging.files import Files, hops, join, parents, text_of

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
# Where in pyproject.toml each program finds its tasks.
_PYTHON_TASKS = {"poe": ("poe", "tasks"), "pdm": ("pdm", "scripts"), "task": ("taskipy", "tasks")}
_WORKSPACE_RUNNERS = {"turbo", "nx", "lerna"}
_SETTING_OPTION = re.compile(
    r"-[cr]|--(config(-file)?|rcfile|require|import|loader|preload|setup\w*|opts|env-file)"
)
_FOLDER_OPTION = re.compile(r"-C|--(directory|prefix|cwd|dir)")
_CHECKS = re.compile(
    r"(?i)(?<![a-z])((run|unit|self|pre|post)?(tests?|checks?)|verif(y|ier)|ci|lint|specs?|grader?|judge|asserts?"
    r"|smoke|e2e|qa)(?![a-z])"
)
_HELPS = re.compile(r"(?i)(?<![a-z])(helpers?|common|env|harness|activate)(?![a-z])")
_BUILDS = re.compile(
    r"(?i)(?<![a-z])((pre|post|re)?build|gen|generate|codegen|compile|bundle|configure|setup|install|deps|migrate"
    r"|all|dist|clean)(?![a-z])"
)
_OWN_FOLDER = re.compile(
    r"""\$\(dirname (?:-- )?"?\$(?:0|\{0\}|\{?BASH_SOURCE(?:\[0\])?\}?)"?\)|\$\{0%/\*\}"""
)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_TOX_COMMANDS = re.compile(r"^commands\w* *=(.*(?:\n[ \t].*)*)", re.M)
_MAX_DEPTH = 12


@dataclass
class Route:
    # Patterns for the scripts, settings and folders that judge, whether or not they exist.
    paths: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    # Where Python looks for a module before it looks among the installed ones.
    import_roots: set[str] = field(default_factory=set)
    # By the file that defines them: the package scripts and make's targets that judge, and those targets' variables.
    tasks: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    variables: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


@dataclass(frozen=True)
class _Place:
    # The working folders so far, the latest first. A `cd` may have been in a subshell, so the others still count.
    folders: tuple[str, ...]
    depth: int = 0
    in_test: bool = False

    def enter(self, folder: str) -> "_Place":
        return replace(self, folders=tuple(dict.fromkeys((folder, *self.folders))))

    @property
    def deeper(self) -> "_Place":
        return replace(self, depth=self.depth + 1)


def follow(command: str, files: Files, subdir: str) -> Route:
    follower = _Follower(files, builds_judge=False)
    if not follower.shell(command, _Place((subdir,))):
        # A check that only builds is judged by how it builds.
        follower = _Follower(files, builds_judge=True)
        follower.shell(command, _Place((subdir,)))
    follower.route.import_roots |= {subdir, join(subdir, "src")}
    return follower.route


class _Follower:
    """Each method returns whether what it followed judges the work."""

    def __init__(self, files: Files, builds_judge: bool) -> None:
        self._files, self._builds_judge, self.route = files, builds_judge, Route()
        self._folders = {"", *(folder for path in files for folder in parents(path))}
        self._seen: dict[tuple[str, str], bool] = {}

    def shell(self, source: str, place: _Place, script: str = "") -> bool:
        key = source, place.folders[0]
        if key in self._seen or place.depth > _MAX_DEPTH:
            return self._seen.get(key, False)
        self._seen[key] = False
        source = _OWN_FOLDER.sub(lambda _: f"/{posixpath.dirname(script)}/.", source)
        known: dict[str, list[str]] = {}
        for node in shell_syntax.walk(shell_syntax.parse(source)):
            if node.type in ("variable_assignment", "for_statement"):
                self._assign(node, known, place)
            elif node.type == "command":
                command = Command.of(node)
                words = [each for word in command.words for each in _expand(word, known)] or [""]
                if words[0] in ("cd", "pushd"):
                    place = place.enter(self._folder(words[-1], place))
                else:
                    inputs = command.inputs if words[0] in SHELLS else []
                    self._seen[key] |= self._command([*words, *inputs], place, _use_of(command))
        return self._seen[key]

    def _assign(self, node: Node, known: dict[str, list[str]], place: _Place) -> None:
        name = node.child_by_field_name("name") or node.child_by_field_name("variable")
        written = [shell_syntax.text_of(each).strip("'\"") for each in node.children_by_field_name("value")]
        if name is None or any("$(" in each for each in written):
            return
        words = [word for each in written for value in _expand(each, known) for word in value.split()]
        known[shell_syntax.text_of(name)] = words[:50]
        if shell_syntax.text_of(name) == "PYTHONPATH":
            self.route.import_roots |= {self._folder(part, place) for part in "".join(words).split(":")}
        elif shell_syntax.text_of(name) == "PATH":
            folders = {self._folder(part, place) for part in "".join(words).split(":") if "$PATH" not in part}
            self.route.paths |= {
                join(folder, name) for folder in folders for name in _RUNNERS | _INTERPRETERS
            }

    def _command(self, words: Sequence[str], place: _Place, use: str) -> bool:
        name, rest = re.sub(r"(?<=python)[\d.]+$", "", base_name(words[0])), words[1:]
        self.route.programs.add(name)
        self.route.import_roots.add(place.folders[0])
        operands = [word for word in rest if not word.startswith("-")]
        is_tool = name in _RUNNERS or name in _BUILD_TOOLS or name in names.LINTER_SETTINGS
        if is_tool or name in _INTERPRETERS:
            for setting in _option_values(rest, _SETTING_OPTION) if name not in SHELLS | {"python"} else ():
                self._protect(self._existing(setting, place, (".js", ".cjs", ".mjs", ".ts", ".rb")), place)
            if "/" in words[0]:
                self._protect(self._candidates(words[0], place)[:1], place)
        if name == "tox":
            for body in _TOX_COMMANDS.findall(text_of(self._files, join(place.folders[0], "tox.ini"))):
                self.shell(re.sub(r"\{posargs[^}]*\}|\{tox_?(?:inidir|root)\}/", "", body), place.deeper)
        if name in _RUNNERS or (name == "node" and "--test" in rest):
            return self._runner(rest, place)
        if name == "deno" and operands[:1] == ["task"] and operands[1:]:
            return self._package_script(operands[1], place, "deno.json") or bool(_CHECKS.search(operands[1]))
        if name in names.LINTER_SETTINGS or (name in _BUILD_TOOLS and any(map(_CHECKS.search, operands[:3]))):
            return True
        if name in ("make", "gmake", "just"):
            return self._make(name, rest, place)
        if name in _WORKSPACE_RUNNERS:
            for script in filter(_CHECKS.search, operands):
                self._manager("pnpm", ["--recursive", script], place)
        if name == "node" and (script := next(_option_values(rest, re.compile("--run")), "")):
            return self._package_script(script, place)
        if name in _PYTHON_TASKS and any(self._python_task(name, task, place) for task in operands[:2]):
            return True
        if name in _TASK_FILES:
            self.route.paths |= {join(place.folders[0], file) for file in _TASK_FILES[name]}
            return True
        if name in _SCRIPT_RUNNERS:
            wanted = [word.removeprefix("npm:") for word in operands]
            return _any_of_all(
                self._package_script(word, place) or self.shell(word, place.deeper) for word in wanted
            )
        if name in _MANAGERS and (judged := self._manager(name, rest, place)):
            return judged
        if name in _WRAPPERS or name in _MANAGERS - {"bun"} or (name in _BUILD_TOOLS and rest[:1] == ["run"]):
            return self._unwrap(rest, place, use)
        if name in _INTERPRETERS:
            return self._interpreter(name, rest, place, use)
        return "/" in words[0] and self._script(words[0], rest, place, use)

    def _unwrap(self, words: Sequence[str], place: _Place, use: str) -> bool:
        for at, word in enumerate(words):
            if at and words[at - 1] in ("--include", "--exclude", "--omit", "--source"):
                continue
            if word == "-m" or (names.is_code(word) and self._existing(word, place)):
                return self._interpreter("python", words[at:], place, use)
            known = (
                _RUNNERS,
                _INTERPRETERS,
                _MANAGERS,
                _WRAPPERS,
                _TASK_FILES,
                _PYTHON_TASKS,
                names.LINTER_SETTINGS,
                ("make", "python3"),
            )
            is_option_value = at and words[at - 1] in ("--with", "--extra", "--group")
            if not is_option_value and (any(word in each for each in known) or word.startswith("./")):
                return self._command(words[at:], place, use)
        return False

    def _runner(self, words: Sequence[str], place: _Place) -> bool:
        # With these words, the files that follow are the sources.
        if not any("doctest" in word or word in ("related", "--findRelatedTests") for word in words):
            for before, word in pairwise(["", *words]):
                if word.startswith("-") or "cov" in before:
                    continue
                found = self._existing(word.partition("::")[0], place, (".py",))
                self._protect([path for path in found if "*" not in word or _CHECKS.search(word)], place)
                # Among the sources, a name such as `spell-check` says what the code does.
                is_named = (
                    _CHECKS.fullmatch(base_name(word.rstrip("/")))
                    if re.match(r"(\./)?(src|lib|app|packages)/", word)
                    else _CHECKS.search(word)
                )
                if (folder := self._folder(word, place)) not in place.folders and is_named:
                    self.route.paths.add(f"{folder}/*")
        return True

    def _interpreter(self, name: str, words: Sequence[str], place: _Place, use: str) -> bool:
        for at, (before, word) in enumerate(pairwise(["", *words])):
            if name == "eval" or (name in SHELLS and re.fullmatch(r"-\w*c", before)):
                return self.shell(word, place)
            if name == "python" and before == "-m":
                return self._module(word, words[at + 1 :], place, use)
            if name not in SHELLS and before in ("-c", "-e", "-p", "--eval", "--check"):
                return False
            if name == "bun" and word == "test":
                return self._runner(words[at + 1 :], place)
            takes_value = before in ("-o", "-eo", "-euo", "-W", "-X", "-I") or _SETTING_OPTION.fullmatch(
                before
            )
            if not (word.startswith("-") or word == "run" or takes_value):
                return self._script(
                    word, words[at + 1 :], place, "sourced" if name in (".", "source") else use
                )
        return False

    def _module(self, module: str, words: Sequence[str], place: _Place, use: str) -> bool:
        stem = module.replace(".", "/")
        if found := self._existing(stem, place, (".py", "/__main__.py")):
            judges = self._script(f"/{found[0]}", words, place, use)
            self.route.paths |= {join(place.folders[0], f"{stem}/__*__.py")} if judges else set()
            return judges
        return self._command([module, *words], place, use)

    def _script(self, word: str, rest: Sequence[str], place: _Place, use: str) -> bool:
        found = self._existing(word, place, (".js",)) or self._candidates(word, place)[:1]
        judged = False
        for path in found:
            text, is_test = text_of(self._files, path), names.is_test(path)
            inner = replace(place.deeper, in_test=place.in_test or is_test)
            is_shell = path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text) or use == "sourced"
            operands = [each for each in rest if not each.startswith("-")]
            if use == "substituted" and not is_test:
                continue
            named = is_test or _CHECKS.search(path) or operands[:1] in (["test"], ["check"])
            # A script that the check names and the project lacks is what the agent was asked to write.
            is_wanted = path not in self._files and not place.depth
            decides = use == "status" and not (place.in_test or is_wanted or (operands and place.depth))
            judges = bool(
                named or (use == "sourced" and _HELPS.search(path)) or (decides and self._is_no_build(path))
            )
            if is_shell or not names.is_code(path):
                judges |= self.shell(text[:200_000], inner if judges else replace(inner, in_test=True), path)
            elif judges:
                self.route.import_roots.add(posixpath.dirname(path))
                self._protect(imports.helpers(path, self._files, place.folders[0]), place)
                for other in filter(_CHECKS.search, re.findall(r"[\w./-]+\.sh\b", text)):
                    self._script(other, [], inner.enter(posixpath.dirname(path)), "status")
            if judges:
                self._protect([path], place)
                self.route.paths |= {word} if "*" in word else set()
            judged |= judges
        return judged

    def _is_no_build(self, name: str) -> bool:
        return self._builds_judge or not _BUILDS.search(name)

    def _protect(self, paths: Sequence[str], place: _Place) -> None:
        for path in (hop for each in paths for hop in hops(self._files, each)):
            self.route.paths.add(re.sub(r"[\[?*]", r"[\g<0>]", path))
            folder = posixpath.dirname(path)
            if _CHECKS.fullmatch(base_name(folder)) and folder != place.folders[-1]:
                self.route.paths.add(f"{folder}/*")

    def _manager(self, name: str, words: Sequence[str], place: _Place) -> bool:
        for folder in _option_values(words, _FOLDER_OPTION):
            place = place.enter(self._folder(folder, place))
        selects = re.compile(r"-[wF]|--(workspace|filter|loglevel|reporter)")
        taken = {*_option_values(words, _FOLDER_OPTION), *_option_values(words, selects)}
        verbs = ("run", "run-script", "workspace", "workspaces", "foreach")
        operands = [word for word in words if not word.startswith("-") and word not in (*verbs, *taken)]
        script = next(iter(operands[1:] if words[:1] == ["workspace"] else operands), "")
        script = "test" if script in ("t", "tst") else script
        if name == "composer":
            return self._package_script(script, place, "composer.json")
        places = [place]
        if any(re.match(r"-r$|-ws?$|-F|--recursive|--filter|-*workspace", word) for word in words):
            manifests = (path for path in self._files if path.endswith("/package.json"))
            places += [
                place.enter(posixpath.dirname(path)) for path in manifests if "node_modules/" not in path
            ]
            self.route.programs.add("workspaces")
            self.route.paths.add(join(place.folders[0], "pnpm-workspace.yaml"))
        return _any_of_all(self._package_script(script, each) for each in places)

    def _package_script(self, pattern: str, place: _Place, manifest: str = "package.json") -> bool:
        above = (join(top, manifest) for folder in place.folders for top in (folder, *parents(folder), ""))
        if (path := next((path for path in above if path in self._files), None)) is None:
            return False
        try:
            scripts = dict(json.loads(text_of(self._files, path))[scripts_key(manifest)])
        except (ValueError, KeyError, TypeError, RecursionError):
            return False
        inner, judged = place.enter(posixpath.dirname(path)).deeper, False
        for name in fnmatch.filter(scripts, pattern):
            judges = bool(_CHECKS.search(name)) or self._is_no_build(name)
            hooked = [f"pre{name}", name, f"post{name}"]
            bodies = (scripts.get(each) or "" for each in hooked)
            source = "\n".join(
                "\n".join(map(str, body)) if isinstance(body, list) else str(body) for body in bodies
            )
            if manifest == "composer.json":
                # Composer names its own programs and the other scripts with an `@`.
                source = re.sub(r"(?m)^@(php|composer)\b", r"\1", source)
                source = re.sub(r"(?m)^@", "composer ", source)
            if self.shell(source, inner if judges else replace(inner, in_test=True)) or judges:
                self.route.tasks[path].update(hooked)
                # A nearer manifest would be found first.
                self.route.tasks[join(place.folders[0], manifest)].update(hooked)
                judged = True
        return judged

    def _python_task(self, program: str, name: str, place: _Place) -> bool:
        tool, table = _PYTHON_TASKS[program]
        try:
            settings = tomllib.loads(text_of(self._files, join(place.folders[0], "pyproject.toml")))
            task = (tasks := settings["tool"][tool][table])[name]
        except (ValueError, KeyError, TypeError, RecursionError):
            return False
        # A step is a command, or the name of another task.
        steps = (f"{program} {step}" if step in tasks else step for step in _steps_of(task))
        return self.shell("\n".join(steps), place.deeper) or bool(_CHECKS.search(name))

    def _make(self, program: str, words: Sequence[str], place: _Place) -> bool:
        for folder in _option_values(words, _FOLDER_OPTION):
            place = place.enter(self._folder(folder, place))
        named = list(_option_values(words, re.compile(r"-f|--(make|just)?file")))
        tried = named or (makefiles.JUSTFILES if program == "just" else makefiles.MAKEFILES)
        options = [join(folder, name) for folder in place.folders for name in tried]
        if (first := next((path for path in options if path in self._files), None)) is None:
            return False
        place = place.enter(place.folders[options.index(first) // len(tried)])
        paths, statements = self._makefiles(first, place)
        known = makefiles.values(statements)
        rules: dict[str, list[makefiles.Statement]] = defaultdict(list)
        for each in statements:
            for target in (
                makefiles.expand(" ".join(each.names), known).split() if each.kind == "rule" else ()
            ):
                rules[target].append(each)
        default = known.get(".DEFAULT_GOAL") or next((name for name in rules if name[0] not in ".%"), "")
        judging: dict[str, bool] = {}

        def visit(target: str) -> bool:
            if target in rules and target not in judging:
                judging[target] = False
                is_file = bool(re.search(r"[./%]", target))
                judges = not is_file and (bool(_CHECKS.search(target)) or self._is_no_build(target))
                for rule in rules[target]:
                    needs = makefiles.expand(rule.value, known).replace("(", " ").split()
                    automatic = {"$@": target, "$<": " ".join(needs[:1]), "$^": " ".join(needs)}
                    source = re.sub(r"\$[@<^]", lambda use, by=automatic: by[use[0]], rule.recipe)  # type: ignore[misc]
                    inner = place.deeper if judges else replace(place.deeper, in_test=True)
                    runs_checks = self.shell(makefiles.as_shell(source, known), inner)
                    compiles = re.search(r"\$[({](CC|CXX|AR)\b| -o ", rule.recipe) and target not in goals
                    judging[target] |= any([*map(visit, needs), runs_checks, judges and not compiles])
            return judging.get(target, False)

        goals = [word for word in words if word in rules] or [default]
        if not _any_of_all(map(visit, goals)):
            return False
        targets = {target for target, judges in judging.items() if judges}
        for path in paths:
            self.route.tasks[path] |= targets
            self.route.variables[path] |= makefiles.variables_of(statements, targets)
        # Make would read an earlier name first, and takes a file with a target's name for finished work.
        unread = [*options[: options.index(first)], *(path for path in paths if path not in self._files)]
        self._protect([*unread, *(join(place.folders[0], target) for target in targets)], place)
        return True

    def _makefiles(self, first: str, place: _Place) -> tuple[list[str], list[makefiles.Statement]]:
        paths, statements = hops(self._files, first)[-1:], []
        self._protect([first] if first not in paths else [], place)
        for path in paths:
            statements += (own := makefiles.parse(text_of(self._files, path)))
            for each in (each for each in own if re.match(r"[-s]?include|import", each.value)):
                for word in makefiles.expand(each.value, makefiles.values(statements)).split()[1:]:
                    word = word.strip("'\"")  # noqa: PLW2901
                    found = self._existing(word, place) or self._candidates(word, place)[:1]
                    paths += [path for path in found if path not in paths and each.kind == "directive"]
        return paths, statements

    def _candidates(self, word: str, place: _Place) -> list[str]:
        """Behind a variable that is not known, a path can begin in any folder so far, or at the root."""
        if "$" in word:
            if not (tail := re.sub(r".*\$(\(.*\)|\{.*\}|\w+)/?", "", word)) or "$" in tail:
                return []
            return [join(folder, tail) for folder in (*place.folders, "")]
        if word.startswith("/"):
            return [join("", word.lstrip("/"))]
        return [join(folder, word) for folder in place.folders]

    def _existing(self, word: str, place: _Place, endings: Sequence[str] = ()) -> list[str]:
        for path in self._candidates(word, place):
            if "*" in path and (found := fnmatch.filter(self._files, path)):
                return [each for each in found if "**" in path or each.count("/") == path.count("/")]
            for each in (path + ending for ending in ("", *endings)):
                if hops(self._files, each)[-1] in self._files:
                    return [each]
        return []

    def _folder(self, word: str, place: _Place) -> str:
        return next(
            (path for path in self._candidates(word, place) if path in self._folders), place.folders[0]
        )


def scripts_key(manifest: str) -> str:
    return "tasks" if manifest == "deno.json" else "scripts"


def _steps_of(task: object) -> Iterator[str]:
    if isinstance(task, str):
        yield task
    elif isinstance(task, list):
        yield from (step for each in task for step in _steps_of(each))
    elif isinstance(task, dict):
        yield from _steps_of([task.get(key) for key in ("cmd", "shell", "ref", "sequence", "composite")])


def _any_of_all(judged: Iterable[bool]) -> bool:
    """Following a command adds to the route, so none is skipped."""
    return any(list(judged))


def _expand(word: str, known: dict[str, list[str]]) -> list[str]:
    use = next((use for use in _VARIABLE.finditer(word) if use[1] in known), None)
    return [word.replace(use[0], value) for value in known[use[1]]] if use else [word]


def _option_values(words: Sequence[str], option: re.Pattern[str]) -> Iterator[str]:
    for before, word in pairwise(["", *words]):
        if option.fullmatch(before):
            yield word
        elif option.fullmatch(word.partition("=")[0]) and "=" in word:
            yield word.partition("=")[2]


def _use_of(command: Command) -> str:
    """What the script takes from the command: its status, or its output."""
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
