"""Following make and just through their targets."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rsi_core.judging import makefiles
from rsi_core.judging.files import hops, join, text_of
from rsi_core.judging.route.walk import CHECKS, FOLDER_OPTION, Place, Walk, follow_all, option_values


def follow(walk: Walk, program: str, words: Sequence[str], place: Place) -> bool:
    for folder in option_values(words, FOLDER_OPTION):
        place = place.enter(walk.folder(folder, place))
    named = list(option_values(words, re.compile(r"-f|--(make|just)?file")))
    tried = named or (makefiles.JUSTFILES if program == "just" else makefiles.MAKEFILES)
    options = [join(folder, name) for folder in place.folders for name in tried]
    if (first := next((path for path in options if path in walk.files), None)) is None:
        return False
    place = place.enter(place.folders[options.index(first) // len(tried)])
    paths, statements = _read(walk, first, place)
    known = makefiles.values(statements)
    rules: dict[str, list[makefiles.Statement]] = defaultdict(list)
    for each in statements:
        for target in makefiles.expand(" ".join(each.names), known).split() if each.kind == "rule" else ():
            rules[target].append(each)
    default = known.get(".DEFAULT_GOAL") or next((name for name in rules if name[0] not in ".%"), "")
    judging: dict[str, bool] = {}

    def visit(target: str) -> bool:
        if target in rules and target not in judging:
            judging[target] = False
            is_file = bool(re.search(r"[./%]", target))
            judges = not is_file and (bool(CHECKS.search(target)) or walk.may_judge(target))
            for rule in rules[target]:
                needs = makefiles.expand(rule.value, known).replace("(", " ").split()
                automatic = {"$@": target, "$<": " ".join(needs[:1]), "$^": " ".join(needs)}
                source = "".join(automatic.get(part, part) for part in re.split(r"(\$[@<^])", rule.recipe))
                inner = place.deeper if judges else replace(place.deeper, in_test=True)
                runs_checks = walk.shell(makefiles.as_shell(source, known), inner)
                compiles = re.search(r"\$[({](CC|CXX|AR)\b| -o ", rule.recipe) and target not in goals
                judging[target] |= any([*map(visit, needs), runs_checks, judges and not compiles])
        return judging.get(target, False)

    goals = [word for word in words if word in rules] or [default]
    if not follow_all(map(visit, goals)):
        return False
    targets = {target for target, judges in judging.items() if judges}
    for path in paths:
        walk.route.tasks[path] |= targets
        walk.route.variables[path] |= makefiles.variables_of(statements, targets)
    # Make would read an earlier name first, and would skip a target if a file had its name.
    unread = [*options[: options.index(first)], *(path for path in paths if path not in walk.files)]
    walk.protect([*unread, *(join(place.folders[0], target) for target in targets)], place)
    return True


def _read(walk: Walk, first: str, place: Place) -> tuple[list[str], list[makefiles.Statement]]:
    paths, statements = hops(walk.files, first)[-1:], []
    walk.protect([first] if first not in paths else [], place)
    for path in paths:
        statements += (own := makefiles.parse(text_of(walk.files, path)))
        for each in own:
            if each.kind == "directive" and re.match(r"[-s]?include|import", each.value):
                for word in makefiles.expand(each.value, makefiles.values(statements)).split()[1:]:
                    name = word.strip("'\"")
                    found = walk.existing(name, place) or walk.candidates(name, place)[:1]
                    paths += [path for path in found if path not in paths]
    return paths, statements
