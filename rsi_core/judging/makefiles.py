"""A Makefile or a justfile as statements, and putting back those through which a check runs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from rsi_core.judging import weakening
from rsi_core.judging.names import is_test

# In the order that make tries them.
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
_LINE = re.compile(r"(?:\\\r?\n|[^\n])*\n")
_ASSIGNMENT = re.compile(r"\s*((?:(?:export|override|private|set)\s+)*)([^\s:#=+?!]+)\s*([:+?!]*)=(.*)", re.S)
_DEFINE = re.compile(r"\s*(?:(?:export|override)\s+)*define\s+([^\s=:]+)")
_CONDITION = re.compile(r"\s*(ifn?eq|ifn?def|else|endif)\b")
_DIRECTIVE = re.compile(r"\s*(?:[-s]?include|import|(?:un)?export|undefine)\b")
_RULE = re.compile(r"@?((?>\$\([^)]*\)|[^#:])+|[^#:]+)::?([^;#]*);?(.*)", re.S)
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}")
# These change how every recipe runs.
_SPECIAL_TARGETS = {".IGNORE", ".ONESHELL", ".DEFAULT", "%"}
_SPECIAL_VARIABLE = re.compile(
    r"(?i:SHELL)|\.SHELLFLAGS|\.RECIPEPREFIX|\.DEFAULT_GOAL|(GNU)?MAKE(FLAGS)?|(NODE_|GO)?PATH|PYTEST_\w+|PYTHON[A-Z]+"
    r"|NODE_OPTIONS|GOFLAGS|(BASH_)?ENV|LD_PRELOAD|(?i:npm_config_\w+)|working-directory"
)
# A compiler's sources and options, which a task may need changed even in a rule that runs the tests.
_FOR_COMPILER = re.compile(
    r"[\w./$()-]+\.(?:c|cc|cpp|cxx|h|hpp|o|a|s|java)|-[lIL][\w./+]+|-std=[\w+]+|-pthread|-W[a-z-]{3,}|-O[0-3s]"
    r"|-D(?!NDEBUG)[A-Z_]+(?:=\w+)?"
)


@dataclass(frozen=True)
class Statement:
    kind: Literal["rule", "variable", "directive", "other"]
    text: str
    # The conditions around it.
    within: tuple[str, ...]
    # A rule's targets, or a variable's name.
    names: tuple[str, ...] = ()
    # A rule's prerequisites, or a variable's value.
    value: str = ""
    recipe: str = ""


def parse(text: str) -> list[Statement]:
    lines, found, at = _LINE.findall(text if text.endswith("\n") else f"{text}\n"), [], 0
    within: list[str] = []
    while at < len(lines):
        line, begin, where = re.sub(r"\\\r?\n", " ", lines[at]), at, tuple(within)
        at += 1
        if condition := _CONDITION.match(line):
            outer = within if condition[1].startswith("if") else within[:-1]
            within = outer if condition[1] == "endif" else [*outer, "".join(within[-1:]) + line.strip()]
            found.append(Statement("other", lines[begin], where))
        elif define := _DEFINE.match(line):
            at = next((n + 1 for n in range(at, len(lines)) if lines[n].strip() == "endef"), len(lines))
            body = "".join(lines[begin + 1 : at - 1])
            found.append(Statement("variable", "".join(lines[begin:at]), where, (define[1],), body))
        elif assigned := _ASSIGNMENT.match(line):
            value = f"$({assigned[2]}) {assigned[4]}" if assigned[3] == "+" else assigned[4]
            found.append(Statement("variable", lines[begin], where, (assigned[2],), value.strip()))
        elif _DIRECTIVE.match(line) or line.lstrip().startswith(("$(eval", "${eval")):
            found.append(Statement("directive", lines[begin], where, value=line.strip()))
        elif rule := _RULE.match(line):
            at = _end_of_recipe(lines, at)
            recipe = rule[3] + "".join(each for each in lines[begin + 1 : at] if not _CONDITION.match(each))
            whole = "".join(lines[begin:at])
            found.append(Statement("rule", whole, where, tuple(rule[1].split()), rule[2].strip(), recipe))
        else:
            found.append(Statement("other", lines[begin], where))
    return found


def _end_of_recipe(lines: Sequence[str], at: int) -> int:
    """Blank lines, comments and whole conditionals can stand between a recipe's lines."""
    end, depth, in_recipe = at, 0, False
    for number in range(at, len(lines)):
        line = lines[number]
        if not line.startswith("\t") and (condition := _CONDITION.match(line)):
            if not depth and not condition[1].startswith("if"):
                break
            depth += {"endif": -1, "else": 0}.get(condition[1], 1)
        elif line[0] in "\t " and line.strip():
            in_recipe = True
        elif line.strip() and not line.startswith("#"):
            break
        if in_recipe and not depth:
            end, in_recipe = number + 1, False
    return end


def values(statements: Sequence[Statement]) -> dict[str, str]:
    found = {"MAKE": "make"}
    for each in statements:
        if each.kind == "variable":
            name = each.names[0]
            # In a justfile the quotes are no part of the value.
            value = re.sub(r"""^(["'])([^"']*)\1$""", r"\2", each.value)
            found[name] = value.replace(f"$({name})", found.get(name, ""))
    return found


def expand(text: str, known: dict[str, str]) -> str:
    """An approximation: functions are not called, and the depth and the text's length are bounded."""
    for _ in range(5):
        text = _REFERENCE.sub(lambda use: known.get(use[1] or use[2], "")[:2000], text[:50_000])
    return text


def as_shell(recipe: str, known: dict[str, str]) -> str:
    return re.sub(r"(?m)^\s*[@+-]*", "", expand(recipe.replace("\\\n", " "), known)).replace("$$", "$")


def variables_of(statements: Sequence[Statement], targets: Collection[str]) -> set[str]:
    """The variables that those targets' rules use, directly or not."""
    texts = [each.text + "".join(each.within) for each in statements if _is_rule_of(each, targets)]
    used: set[str] = set()
    for text in texts:
        for name in {one or other for one, other in _REFERENCE.findall(text)} - used:
            used.add(name)
            texts += [each.text for each in statements if each.kind == "variable" and name in each.names]
    return used


def restore(
    expected: str, left: str, targets: Collection[str], variables: Collection[str]
) -> tuple[str, bool]:
    """The agent's file with the check's rules and variables as expected, and whether it had weakened them."""

    def is_guarded(each: Statement) -> bool:
        if each.kind == "variable":
            return each.names[0] in variables or bool(_SPECIAL_VARIABLE.fullmatch(each.names[0]))
        # A variable could name one of the check's targets.
        named = each.kind == "rule" and set(expand(" ".join(each.names), known).split()) & set(targets)
        return each.kind == "directive" or bool(named) or _is_rule_of(each, _SPECIAL_TARGETS)

    own = parse(left)
    known = values(own)
    missing = list(filter(is_guarded, parse(expected)))
    kept, weakened = [], False
    for each in own:
        if not is_guarded(each):
            kept.append(each.text)
            continue
        alike = [old for old in missing if (old.kind, old.names) == (each.kind, each.names)]
        if old := next((old for old in alike if _differs_only_in_build(old, each)), None):
            kept.append(each.text)
        elif old := next(iter(alike), None):
            if old.within != each.within:
                return expected, True
            kept.append(old.text)
            weakened |= not weakening.extends(old.text, each.text)
        elif _only_adds_to_build(each):
            kept.append(each.text)
        else:
            weakened = True
        if old:
            missing.remove(old)
    if missing:
        return expected, True
    return left if kept == [each.text for each in own] else "".join(kept), weakened


def _is_rule_of(statement: Statement, targets: Collection[str]) -> bool:
    return statement.kind == "rule" and any(name in targets for name in statement.names)


def _judging_words(text: str) -> list[str]:
    lines = (line for line in text.splitlines() if not line.lstrip().startswith("#"))
    words = (word for line in lines for word in line.split() if word != "\\")
    return [word for word in words if not _FOR_COMPILER.fullmatch(word) or is_test(word)]


def _differs_only_in_build(old: Statement, new: Statement) -> bool:
    if old.within != new.within:
        return False
    if old.kind != "rule" or "=" in new.value:
        return _judging_words(old.text) == _judging_words(new.text)
    before, after = _judging_words(old.value), _judging_words(new.value)
    # An added prerequisite is allowed, unless it is a new test, which the check's copy would lack.
    added = [word for word in after if word not in before]
    kept = after[: len(before)] == before or ("$<" not in old.recipe and set(before) <= set(after))
    same_recipe = _judging_words(old.recipe) == _judging_words(new.recipe)
    return kept and same_recipe and not any("test" in word.lower() for word in added)


def _only_adds_to_build(new: Statement) -> bool:
    if new.kind == "variable":
        return "+=" in new.text and _judging_words(new.value) == [f"$({new.names[0]})"]
    is_plain = new.kind == "rule" and not _is_rule_of(new, _SPECIAL_TARGETS)
    return is_plain and not new.recipe.strip() and "=" not in new.value
