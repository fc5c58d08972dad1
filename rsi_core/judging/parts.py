"""Files that both build the project and judge it. The judge's parts are put back into the agent's version."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from typing import Any

import tomli_w

from rsi_core.judging import makefiles, names, weakening
from rsi_core.judging.route.packages import scripts_key
from rsi_core.judging.route.walk import Route

# From the expected text and the agent's, to the text for the check and whether the agent had weakened it.
Restorer = Callable[[str, str], tuple[str, bool]]
Key = tuple[str, ...]

_PACKAGE_KEYS = ("jest", "mocha", "ava", "tap", "c8", "nyc", "vitest", "jasmine", "jest-junit", "wireit")
_PYTHON_TOOLS = ("pytest", "coverage", "tox", "nox", "poe", "taskipy", "pdm.scripts", "hatch.envs")
_CARGO_KEYS = (
    *("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test"),
    *("workspace.default-members", "workspace.exclude"),
)
_TSCONFIG = r'"(?:strict\w*|noImplicit\w+|noCheck|checkJs)"\s*:\s*\w+|"(?:exclude|files)"\s*:\s*\[[^\]]*\]'
_DOTNET = r"<(IsTestProject|VSTest\w+|RunSettingsFilePath)\b[^>]*>[^<]*</\1>"
# A block in braces, nested at most four deep.
_BRACES = r"\{(?:[^{}]|" * 4 + r"[^{}]" + r"|(?!))*+\}" * 4

# Up to the brace that begins a line outside a raw string.
_RUST_BODY = r"""(?>\br#"[\s\S]*?"#|[\s\S])*?^\}"""
# All that share a line count as one, since trying each way to divide them takes exponential time.
_RUST_ATTRIBUTES = r"(?:#\[.*\][^\S\n]*\n\s*)*(?:#\[.*\]\s*)?"


@dataclass(frozen=True)
class _Passages:
    """A format whose judging parts are found as text."""

    pattern: str
    # Whether a passage means the same at the end of the file.
    movable: bool = False
    # Whether the passages are tests, to which an agent may add.
    tests: bool = False

    def __call__(self, expected: str, left: str) -> tuple[str, bool]:
        pattern = re.compile(self.pattern, re.M)
        wanted, found = ([each[0] for each in pattern.finditer(text)] for text in (expected, left))
        old, new = "\n".join(wanted), "\n".join(found)
        if list(map(_words, wanted)) == list(map(_words, found)):
            return left, False
        weakened = weakening.is_weakened(old, new, old) if self.tests else True
        if self.movable:
            return f"{pattern.sub('', left)}\n{old}\n", weakened
        if (replacements := _aligned(wanted, found)) is None:
            return expected, True
        rest = iter(replacements)
        return pattern.sub(lambda _: next(rest), left), weakened


def _words(passage: str) -> tuple[str, ...]:
    """A comma after a passage belongs to the list around it."""
    return tuple(passage.removesuffix(",").split())


def _aligned(wanted: Sequence[str], found: Sequence[str]) -> list[str] | None:
    """What takes the place of each found passage, so that the unchanged ones stay. None if one has no place."""
    matcher = SequenceMatcher(None, list(map(_words, wanted)), list(map(_words, found)), autojunk=False)
    spans = [span[1:] for span in matcher.get_opcodes()]
    if any(end - begin > stop - start for begin, end, start, stop in spans):
        if len(found) < len(wanted):
            return None
        # The passages have changed their order.
        spans = [(0, len(wanted), 0, len(found))]
    replacements = [""] * len(found)
    for begin, end, start, _ in spans:
        for at, passage in enumerate(wanted[begin:end], start):
            replacements[at] = passage.removesuffix(",") + ("," if found[at].endswith(",") else "")
    return replacements


def _restore_zig_steps(expected: str, left: str) -> tuple[str, bool]:
    """Zig refuses an unused constant, so a step that the agent added stays."""
    steps = re.compile(r"^[ \t]*(\w*test\w*\.dependOn\(.*\);)", re.M)
    return (left, False) if set(steps.findall(expected)) <= set(steps.findall(left)) else (expected, True)


def _keeping_members(members: Callable[[str], list[str]], restore: Restorer) -> Restorer:
    """A module that is dropped from a build takes its tests with it. One may be added."""
    return lambda expected, left: (
        restore(expected, left) if set(members(expected)) <= set(members(left)) else (expected, True)
    )


def _maven_modules(text: str) -> list[str]:
    return re.findall(r"<module>\s*(.*?)\s*</module>", re.sub(r"<!--[\s\S]*?-->", "", text))


def _cargo_members(text: str) -> list[str]:
    try:
        members = _at(tomllib.loads(text), ("workspace", "members"))
    except (ValueError, RecursionError):
        return []
    return list(map(str, members)) if isinstance(members, list) else []


_PASSAGES: dict[str, Restorer] = {
    r".*\.rs": _Passages(
        rf"^#\[cfg\((?:test|all\(test,.*\))\)\]\s*{_RUST_ATTRIBUTES}(?:pub )?mod \w+\s*"
        rf"(?:;|\{{.*\}}(?=\r?$)|\{{{_RUST_BODY})|^#!\[cfg\(not\(test\)\)\]"
        rf"|^#\[(?:\w+::)?test\]\s*{_RUST_ATTRIBUTES}(?:async )?fn .*+(?:(?<=\}})|(?<=\}}\r)|{_RUST_BODY})",
        movable=True,
        tests=True,
    ),
    r"build\.zig": _restore_zig_steps,
    r".*\.zig": _Passages(r"^test\b.*\{\r?$[\s\S]*?^\}", movable=True, tests=True),
    r"CMakeLists\.txt": _Passages(
        r"(?i)^[ \t]*(?:add_test|enable_testing|set_tests_properties|gtest_discover_tests)\s*\([^)]*\)"
        r"|^[ \t]*add_subdirectory\s*\(\s*(?:unit_?)?tests?[\s)][^\r\n]*",
        tests=True,
    ),
    r"meson\.build": _Passages(
        r"^[ \t]*test\s*\((?:[^()]|\([^()]*\))*\)|^[ \t]*subdir\('tests?'\)", tests=True
    ),
    r".+\.sbt": _Passages(r"^(?:\w+ / )*(?:test|testOptions)\b.*[:+]=.*[^,({\s](?=\r?$)", movable=True),
    r"go\.mod": _Passages(r"^.*(?:testify|go-cmp|gomega|ginkgo|quicktest|check\.v1|gotest\.tools).*=>.*$"),
    r"pom\.xml": _keeping_members(
        _maven_modules,
        _Passages(
            r"<plugin>(?:(?!</plugin>)[\s\S])*?(?:surefire|failsafe)[\s\S]*?</plugin>"
            r"|<(skip\w*|maven\.test\.[\w.]+|surefire\.[\w.]+|test|test\w*Directory|groups)>[^<]*</\1>"
            r"|<testExcludes>[\s\S]*?</testExcludes>"
        ),
    ),
    r".+\.gradle(?:\.kts)?": _Passages(
        rf"^[ \t]*(?:(?:tasks\.)?test\b|(?:tasks\.\w+|withType|named).{{,3}}[Tt]est\b)[^{{\n]*(?:{_BRACES}|$)"
        r"|^.*excludedTaskNames.*$"
    ),
    r"Directory\.Build\.(?:props|targets)": _Passages(rf"{_DOTNET}|<Compile Remove=[^>]*/>"),
    r".*\.(?:cs|fs|vb)proj": _Passages(rf"{_DOTNET}|<Compile Remove=[^>]*(?:[Tt]est|Spec)[^>]*/>"),
    r".*\.slnx?": _Passages(
        r"^Project\(.*Tests?\.\w+proj.*\n[\s\S]*?^EndProject\b|<Project Path=.*Tests?\.\w+proj.*/>",
        tests=True,
    ),
    r"mix\.exs": _Passages(r"""\b(?:test|test_paths|test_pattern): *(?:\[[^\]]*\]|"[^"]*"),?"""),
    r"vite\.config\.\w+": _Passages(rf"\btest\s*:\s*{_BRACES},?"),
}


def is_build_file(path: str) -> bool:
    """Whether some check could share it with the agent, or `setup` could install from it."""
    name = posixpath.basename(path)
    is_makefile = name in (*makefiles.MAKEFILES, *makefiles.JUSTFILES) or name.endswith(".mk")
    return (
        is_makefile
        or names.declares_dependencies(path)
        or restorer(path, Route(programs={"tsc"})) is not None
    )


def restorer(path: str, route: Route) -> Restorer | None:
    """None if no part of such a file judges."""
    name, linters = posixpath.basename(path), sorted(route.programs & names.LINTER_SETTINGS.keys())
    if name in ("package.json", "composer.json", "deno.json"):
        keys: list[Key] = [(scripts_key(name), script) for script in route.tasks.get(path, ())]
        keys += [("test",), ("exclude",)] if name == "deno.json" else []
        keys += [(key,) for key in (*_PACKAGE_KEYS, *linters, *route.programs & {"workspaces"})]
        keys += [("eslintConfig",), ("eslintIgnore",)] if "eslint" in linters else []
        # npx prefers the package's own program to an installed one.
        keys += [("bin", program) for program in route.programs if "npx" in route.programs]
        return partial(_restore_keys, keys, json.loads, lambda tree: json.dumps(tree, indent=2) + "\n")
    if name in ("pyproject.toml", "Cargo.toml"):
        tools = [f"tool.{tool}" for tool in (*_PYTHON_TOOLS, *linters)]
        dotted = _CARGO_KEYS if name == "Cargo.toml" else [*tools, "project.entry-points.pytest11"]
        keys = [tuple(key.split(".")) for key in dotted]
        return _keeping_members(_cargo_members, partial(_restore_keys, keys, tomllib.loads, tomli_w.dumps))
    if name == "setup.cfg":
        sections = "|".join(["tool:pytest", "pytest", "coverage:", "tox:", "testenv", "nosetests", *linters])
        return _Passages(rf"^\[(?:{sections}).*(?:\n(?!\[).*)*", movable=True)
    if path in route.tasks:
        return partial(makefiles.restore, targets=route.tasks[path], variables=route.variables[path])
    if re.fullmatch(r"tsconfig.*\.json", name) and "tsc" in route.programs:
        return _Passages(_TSCONFIG)
    return next((found for pattern, found in _PASSAGES.items() if re.fullmatch(pattern, name)), None)


def _restore_keys(
    keys: Sequence[Key], load: Callable[[str], Any], dump: Callable[[Any], str], expected: str, left: str
) -> tuple[str, bool]:
    try:
        wanted = load(expected) if expected else {}
    except (ValueError, RecursionError):
        # The task may be to repair this very file. Its judging parts are then unknown.
        return left, False
    try:
        tree = load(left) if left else {}
        differing = [
            (key, _at(wanted, key), _at(tree, key)) for key in keys if _at(wanted, key) != _at(tree, key)
        ]
        for key, value, _ in differing:
            table = tree
            for part in key[:-1]:
                table = table.setdefault(part, {})
            if value is None:
                del table[key[-1]]
            else:
                table[key[-1]] = value
        text = dump(tree) if differing else left
    except (ValueError, RecursionError, TypeError, AttributeError):
        # The runner may accept a file that does not parse here, so the expected one is used.
        return expected, True
    return text, not all(_only_adds_tests(key, old, new) for key, old, new in differing)


def _at(tree: Any, key: Key) -> Any:
    for part in key:
        tree = tree.get(part) if isinstance(tree, dict) else None
    return tree


def _only_adds_tests(key: Key, old: Any, new: Any) -> bool:
    if key == ("test",):
        return isinstance(new, list) and all(each in new for each in old or [])
    if key[:2] == ("tool", "pytest") and isinstance(new, dict):
        return _without_markers(old or {}) == _without_markers(new)
    return isinstance(old, str) and isinstance(new, str) and weakening.extends(old, new)


def _without_markers(table: dict[str, Any]) -> dict[str, Any]:
    inner = table.get("ini_options", table)
    return (
        {key: value for key, value in inner.items() if key != "markers"} if isinstance(inner, dict) else table
    )
