"""The parts that a user keeps of a candidate that cuts them, as they are typed."""

import posixpath
import re
import shlex
from collections.abc import Iterable

from rsi_core.errors import UsageError
from rsi_core.limits import MAX_KEPT_PARTS

_PLACE = re.compile(r"(?P<path>.{1,2000}):0*(?P<line>[1-9][0-9]{0,8})")


def parse(typed: Iterable[str]) -> list[str]:
    """Each as a plain PATH:LINE, once."""
    places = []
    for text in typed:
        if not (found := _PLACE.fullmatch(text.strip())) or not text.strip().isprintable():
            raise UsageError(
                f"{text!r} does not name a part. Give its file and its line, as in AGENTS.md:12."
            )
        places.append(f"{posixpath.normpath(found['path'])}:{found['line']}")
    if len(places) > MAX_KEPT_PARTS:
        raise UsageError(f"At most {MAX_KEPT_PARTS} parts can be kept. Pin their sections, and prune again.")
    return list(dict.fromkeys(places))


def fields(places: Iterable[str]) -> list[dict[str, object]]:
    """As the API takes them."""
    return [{"path": path, "line": int(line)} for path, _, line in (each.rpartition(":") for each in places)]


def flags(places: Iterable[str]) -> str:
    return "".join(f" --keep {shlex.quote(place)}" for place in places)
