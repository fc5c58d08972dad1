"""A host's project settings without their secrets, which is the only form in which they leave the user's machine."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.harness.file_names import SERVERS, is_sample
from rsi_core.harness.layout import Layout
from rsi_core.limits import MAX_SETTINGS_BYTES
from rsi_core.repositories.snapshot import inside
from rsi_core.settings.files import read_yaml
from rsi_core.text.masking import MASK, mask

Values = dict[str, Any]

_SECRET_KEY = re.compile(
    r"(?i)(api|access|private|secret|[_-])key|token$|secret|passw|credential|cookie|headers$|authorization"
)
_SECRET_VARIABLE = re.compile(r"(?i)key|token(?!s)|secret|pass|pwd|pin\b|auth|credential")
# A switch or a limit, which is too short to be a secret.
_PLAIN_VALUE = re.compile(r"(?i)\d{1,7}|true|false")
_LOGIN = re.compile(r"(?i)(https?://)[^/\s]*@")
# The address of a webhook is its password, and a query often holds a key.
_SECRET_IN_ADDRESS = re.compile(r"""(?i)(https?://[^\s"']{0,200}?(?:hooks?\b[^\s"'/]{0,99}/|\?))[^\s"']+""")

# A key of frontmatter, with the lines that belong to it.
_FRONTMATTER_KEY = re.compile(r"""^["']?([\w-]+)["']? *:(.*\n(?:(?:[ \t#-].*|\r?)\n)*)""", re.MULTILINE)
_FRONTMATTER = re.compile(r"(?s)(\ufeff?\s*---[^\n]*\n)(.*?\n)(---.*)")
# It stands in a subagent's file that `without_logins` has changed.
_PARTIAL = b"# rsi has left out of this copy what may be secret.\n"


def read(name: str, file: Path) -> Values | None:
    """None for a file that the hosts cannot parse, and therefore ignore or refuse."""
    with suppress(SettingsError, OSError):
        if name.endswith(".yml"):
            return read_yaml(file)
        if file.stat().st_size <= MAX_SETTINGS_BYTES:
            return parse(name, file.read_bytes())
    return None


def parse(name: str, data: bytes) -> Values | None:
    if name.endswith(".yml"):
        import yaml

        with suppress(yaml.YAMLError, ValueError, RecursionError):
            return values if isinstance(values := yaml.safe_load(data), dict) else None
        return None
    with suppress(ValueError, RecursionError):
        loads = tomllib.loads if name.endswith(".toml") else json.loads
        return values if isinstance(values := loads(data.decode("utf-8-sig")), dict) else None
    return None


def shareable(layout: Layout, name: str, file: Path) -> bytes | None:
    """The settings as a surface holds them. Their form and rsi's own object make no difference. None if empty."""
    values = {key: value for key, value in (read(name, file) or {}).items() if key != "rsi"}
    with suppress(RecursionError, ValueError):
        if kept := _without_secrets(values, layout):
            return _serialised(name, kept)
    return None


def is_subagent(layout: Layout, path: str) -> bool:
    """Whether it is the file of a subagent in any project of the repository."""
    in_top = any(f"/{top}/" in f"/{path}" for top in layout.tops("subagent"))
    return in_top and path.endswith((".md", ".toml"))


def without_logins(layout: Layout, path: str, data: bytes) -> bytes:
    """A subagent's file, which can hold settings too. It is the same bytes unless those may have secrets."""
    if path.endswith(".toml"):
        values = parse(path, data)
        if values is None:
            text = data.decode(errors="replace")
            return _PARTIAL if any(key in text for key in layout.secret_keys) else data
        with suppress(RecursionError, ValueError):
            tables = {key: value for key, value in values.items() if isinstance(value, dict)}
            if (kept := _without_secrets(tables, layout)) == tables:
                return data
            return _PARTIAL + _serialised(
                path, {key: values[key] for key in values if key not in tables} | kept
            )
        return _PARTIAL

    def cleaned(block: re.Match[str]) -> str:
        # A list of bare names only refers to servers that are described elsewhere.
        if block[1] in layout.secret_keys and ":" in block[2]:
            return ""
        return _masked(block[0]) if block[1] in layout.frozen_keys else block[0]

    found = _FRONTMATTER.fullmatch(data.decode(errors="surrogateescape"))
    if not found or (head := _FRONTMATTER_KEY.sub(cleaned, found[2])) == found[2]:
        return data
    return f"{found[1]}{_PARTIAL.decode()}{head}{found[3]}".encode(errors="surrogateescape")


def is_partial(data: bytes) -> bool:
    """Writing such a copy back would lose what it lacks."""
    return _PARTIAL in data


def guarded(layout: Layout, root: Path, subdir: str) -> Callable[[Path], bool]:
    """A test for the host's settings and personal files, under whatever name a link gives them.

    Those of the folders above the project's count too. Taken as a skill, such a file would still act as settings.
    """
    levels = (PurePosixPath(subdir), *PurePosixPath(subdir).parents)
    named = (root / level / name for level in levels for name in (*layout.private, *layout.tops("settings")))
    files = list(filter(os.path.isfile, named))
    return lambda file: any(map(file.samefile, files))


def scrub(folder: Path, paths: Collection[str], layouts: Iterable[Layout]) -> set[str]:
    """Take the secrets out of every host's files in a temporary copy of a project. Returns the paths that remain."""
    gone, folder = set(), folder.resolve()
    for layout in layouts:
        for name, path in _copies(paths, (*layout.private, *layout.tops("settings"))):
            file = inside(folder, folder / path)
            if file and file.is_file() and (name in layout.private or not _clean(layout, name, file)):
                gone |= {path, str(file.relative_to(folder))}
        for path in filter(partial(is_subagent, layout), paths):
            _rewrite(folder, path, partial(without_logins, layout, path))
    for path in paths:
        if f"/{path}".endswith(f"/{SERVERS}"):
            _rewrite(folder, path, _servers_masked)
    return set(paths) - gone


def _rewrite(folder: Path, path: str, clean: Callable[[bytes], bytes]) -> None:
    file = None if is_sample(path) else inside(folder, folder / path)
    if file and file.is_file() and (kept := clean(data := file.read_bytes())) != data:
        file.write_bytes(kept)


def _servers_masked(data: bytes) -> bytes:
    """Probes start none of these servers. The file stays, since a task or a test may be about it."""
    text, logins = data.decode(errors="surrogateescape"), list[str]()
    with suppress(RecursionError):
        logins += _logins(parse(SERVERS, data))
    return mask(text, logins).encode(errors="surrogateescape")


def _logins(value: object, name: str = "") -> Iterator[str]:
    """The values that are named as secrets, by their key or by the argument before them, and name no variable."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _logins(inner, key)
    elif isinstance(value, list):
        for before, each in pairwise(["", *value]):
            yield from _logins(each, before if str(before).startswith("-") else "")
    elif isinstance(value, str) and "${" not in value:
        if _SECRET_VARIABLE.search(name) and not value.startswith("-"):
            yield value
        elif address := _SECRET_IN_ADDRESS.search(value):
            yield address[0].removeprefix(address[1])


def _copies(paths: Collection[str], names: Collection[str]) -> Iterator[tuple[str, str]]:
    """The paths at which any project of the repository has, or links to, a file of one of these names."""
    for name in names:
        top, slash, rest = name.partition("/")
        for path in paths:
            # The host's folder may itself be a link.
            found = path if path.endswith(name) else path + slash + rest if path.endswith(top) else ""
            if f"/{found}".endswith(f"/{name}") and not is_sample(found):
                yield name, found


def _clean(layout: Layout, name: str, file: Path) -> bool:
    """Rewrite a file if it holds a secret. Returns whether it is now known to hold none."""
    if (values := read(name, file)) is None:
        return False
    try:
        if (kept := _without_secrets(values, layout)) != values:
            file.write_bytes(_serialised(name, kept))
    except (RecursionError, ValueError):
        return False
    return True


def _without_secrets(value: Any, layout: Layout) -> Any:
    if isinstance(value, str):
        return _masked(value)
    if isinstance(value, list):
        return [_without_secrets(each, layout) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, inner in sorted(value.items(), key=lambda item: str(item[0])):
        if key in layout.variable_keys:
            if plain := _plain_variables(inner):
                kept[key] = plain
        elif isinstance(inner, bool) or not (key in layout.secret_keys or _SECRET_KEY.search(str(key))):
            cleaned = _without_secrets(inner, layout)
            # A table that held only secrets is no difference from having none.
            if cleaned != {} or inner == {}:
                kept[key] = cleaned
    return kept


def _masked(text: str) -> str:
    return mask(_SECRET_IN_ADDRESS.sub(rf"\1{MASK}", _LOGIN.sub(r"\1", text)))


def _plain_variables(variables: object) -> Values:
    return {
        name: value
        for name, value in (variables.items() if isinstance(variables, dict) else ())
        if _PLAIN_VALUE.fullmatch(str(value)) and not _SECRET_VARIABLE.search(str(name))
    }


def withheld_variables(layout: Layout, values: Values) -> Iterator[str]:
    """The names of the variables that the settings give the agent's commands, and that probes lack."""
    tables = (values, *(each for each in values.values() if isinstance(each, dict)))
    for variables in (table.get(key) for table in tables for key in layout.variable_keys):
        if isinstance(variables, dict):
            yield from (str(name) for name in variables if name not in _plain_variables(variables))


def _serialised(name: str, values: Values) -> bytes:
    if name.endswith(".toml"):
        import tomli_w

        return tomli_w.dumps(values).encode()
    if name.endswith(".yml"):
        import yaml

        return yaml.safe_dump(values, sort_keys=False).encode()
    return f"{json.dumps(values, indent=2)}\n".encode()


def commands(value: object) -> Iterator[str]:
    """The commands that the settings have the host run, such as hooks."""
    if isinstance(value, list):
        for each in value:
            yield from commands(each)
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            if key in ("command", "args"):
                yield from map(str, inner if isinstance(inner, list) else [inner])
            else:
                yield from commands(inner)
