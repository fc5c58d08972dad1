"""Following test runners, interpreters and the scripts that they run."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rsi_core.judging import imports, names
from rsi_core.judging.files import join, text_of
from rsi_core.judging.route.walk import CHECKS, SETTING_OPTION, Place, Use, Walk
from rsi_core.text.shell_syntax import SHELLS, base_name

_HELPERS = re.compile(r"(?i)(?<![a-z])(helpers?|common|env|harness|activate)(?![a-z])")


def runner(walk: Walk, words: Sequence[str], place: Place) -> bool:
    # With doctests or related tests, the files that the command names are sources, not tests.
    if not any("doctest" in word or word in ("related", "--findRelatedTests") for word in words):
        for before, word in pairwise(["", *words]):
            if word.startswith("-") or "cov" in before:
                continue
            found = walk.existing(word.partition("::")[0], place, (".py",))
            walk.protect([path for path in found if "*" not in word or CHECKS.search(word)], place)
            # Among the sources, a name such as `spell-check` says what the code does.
            is_named = (
                CHECKS.fullmatch(base_name(word.rstrip("/")))
                if re.match(r"(\./)?(src|lib|app|packages)/", word)
                else CHECKS.search(word)
            )
            if (folder := walk.folder(word, place)) not in place.folders and is_named:
                walk.route.paths.add(f"{folder}/*")
    return True


def interpreter(walk: Walk, name: str, words: Sequence[str], place: Place, use: Use) -> bool:
    for at, (before, word) in enumerate(pairwise(["", *words])):
        if name == "eval" or (name in SHELLS and re.fullmatch(r"-\w*c", before)):
            return walk.shell(word, place)
        if name == "python" and before == "-m":
            return _module(walk, word, words[at + 1 :], place, use)
        if name not in SHELLS and before in ("-c", "-e", "-p", "--eval", "--check"):
            return False
        if name == "bun" and word == "test":
            return runner(walk, words[at + 1 :], place)
        takes_value = before in ("-o", "-eo", "-euo", "-W", "-X", "-I") or SETTING_OPTION.fullmatch(before)
        if not (word.startswith("-") or word == "run" or takes_value):
            return script(walk, word, words[at + 1 :], place, "sourced" if name in (".", "source") else use)
    return False


def _module(walk: Walk, module: str, words: Sequence[str], place: Place, use: Use) -> bool:
    stem = module.replace(".", "/")
    if found := walk.existing(stem, place, (".py", "/__main__.py")):
        judges = script(walk, f"/{found[0]}", words, place, use)
        walk.route.paths |= {join(place.folders[0], f"{stem}/__*__.py")} if judges else set()
        return judges
    return walk.command([module, *words], place, use)


def script(walk: Walk, word: str, rest: Sequence[str], place: Place, use: Use) -> bool:
    found = walk.existing(word, place, (".js",)) or walk.candidates(word, place)[:1]
    judged = False
    for path in found:
        text, is_test = text_of(walk.files, path), names.is_test(path)
        inner = replace(place.deeper, in_test=place.in_test or is_test)
        is_shell = path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text) or use == "sourced"
        operands = [each for each in rest if not each.startswith("-")]
        if use == "substituted" and not is_test:
            continue
        named = is_test or CHECKS.search(path) or operands[:1] in (["test"], ["check"])
        # A script that the check names and the project lacks is what the agent was asked to write.
        is_the_task = path not in walk.files and not place.depth
        decides = use == "status" and not (place.in_test or is_the_task or (operands and place.depth))
        judges = bool(
            named or (use == "sourced" and _HELPERS.search(path)) or (decides and walk.may_judge(path))
        )
        if is_shell or not names.is_code(path):
            judges |= walk.shell(text[:200_000], inner if judges else replace(inner, in_test=True), path)
        elif judges:
            walk.route.import_roots.add(posixpath.dirname(path))
            walk.protect(imports.helpers(path, walk.files, place.folders[0]), place)
            for other in filter(CHECKS.search, re.findall(r"[\w./-]+\.sh\b", text)):
                script(walk, other, [], inner.enter(posixpath.dirname(path)), "status")
        if judges:
            walk.protect([path], place)
            walk.route.paths |= {word} if "*" in word else set()
        judged |= judges
    return judged
