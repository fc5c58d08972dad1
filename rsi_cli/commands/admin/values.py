"""The kinds of value that admins type."""

import math
import re
from typing import Any

import click

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class _Duration(click.ParamType[float]):
    name = "duration"

    def __init__(self, bare_seconds: bool) -> None:
        self._unit = "[smhdw]?" if bare_seconds else "[smhdw]"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        found = re.fullmatch(rf"([0-9]{{1,9}}(?:\.[0-9]+)?) ?({self._unit})", str(value).strip().lower())
        if not found:
            self.fail(f"{value!r} is not a duration such as 90s, 15m, 1h or 7d.", param, ctx)
        return float(found[1]) * _UNITS[found[2] or "s"]


class Limit(click.ParamType[float]):
    """A number, or `none` for no limit. That is infinity here, since None means that the option was left out."""

    name = "number|none"

    def __init__(self, kind: type[int] | type[float]) -> None:
        self._kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if (text := str(value).strip().lower().removeprefix("$")) == "none":
            return math.inf
        if not re.fullmatch(r"[0-9]+" if self._kind is int else r"[0-9]*\.?[0-9]+", text):
            whole = "whole " if self._kind is int else ""
            self.fail(f"{value!r} is not a {whole}number of 0 or more, or `none`.", param, ctx)
        return self._kind(text)


class _Names(click.ParamType[list[str]]):
    name = "list|none"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[str]:
        return [] if str(value).lower() == "none" else re.findall(r"[^,;\s]+", str(value))


# `--timeout 90` means seconds, but `--expires 90` hardly does, so it needs a unit.
DURATION, TIMEOUT, NAMES = _Duration(bare_seconds=False), _Duration(bare_seconds=True), _Names()


def stated(values: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as the API takes them."""
    return {name: None if value == math.inf else value for name, value in values.items() if value is not None}
