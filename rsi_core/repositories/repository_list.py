"""The list that `rsi bulk` is given: plain lines, a CSV, or what `gh repo list --json` prints."""

import csv
import difflib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rsi_core.errors import TooLarge, UsageError
from rsi_core.limits import MAX_BATCH_ROWS
from rsi_core.repositories import projects
from rsi_core.text import one_line

COLUMNS = ("repo", "ref", "task", "verifier", "setup", "domain")
_SEPARATORS = ",;\t|"
_SKIPPED = {"isArchived": "archived", "isEmpty": "empty"}
_PROBLEMS_SHOWN, _LONGEST_NAME = 10, 2000


@dataclass(frozen=True)
class Row:
    repo: str
    ref: str | None = None
    task: str | None = None
    verifier: str | None = None
    setup: str | None = None
    domain: str | None = None
    skipped: str | None = None
    # A folder that is written as a URL is fetched like one.
    file_url: bool = field(default=False, compare=False)
    # Such as "line 3".
    where: str = field(default="", compare=False)


@dataclass
class Listing:
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def parse(data: bytes, name: str, folder: Callable[[str], str | None], has_task: bool) -> Listing:
    """`folder` gives the whole path of a folder that exists. Raises for every row that cannot be understood."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}, line {line}: this is not UTF-8. Save the list as UTF-8.") from None
    if "\0" in text:
        raise UsageError(f"{name} is not UTF-8 text. Save the list as UTF-8.")
    listing, lines = Listing(), re.split(r"\r\n|\r|\n", text)
    is_json = re.match(r"\s*(\[\s*[]{\"]|\{)", text)
    unique: dict[Row, Row] = {}
    for row in _from_json(lines, listing) if is_json else _from_lines(lines, listing, folder):
        try:
            if not (row.task or has_task or row.skipped):
                raise UsageError("it has no task, and the command gives none.")
            if any(len(cell or "") > _LONGEST_NAME for cell in (row.repo, row.ref, row.domain)):
                raise UsageError(f"a repo, ref or domain may have at most {_LONGEST_NAME:,} characters.")
            checked = replace(row, repo=_address(row, folder), file_url=row.repo.startswith("file://"))
        except UsageError as error:
            listing.problems.append(f"{row.where}: {error}")
        else:
            unique.setdefault(replace(checked, repo=_identity(checked.repo)), checked)
        if len(unique) > MAX_BATCH_ROWS:
            raise TooLarge(
                f"{name} has more than {MAX_BATCH_ROWS:,} repositories, the limit for a batch. Split it."
            )
    if problems := listing.problems:
        more = [f"and {len(problems) - _PROBLEMS_SHOWN:,} more"] if len(problems) > _PROBLEMS_SHOWN else []
        raise UsageError(
            "\n  ".join([f"Nothing was submitted. In {name}:", *problems[:_PROBLEMS_SHOWN], *more])
        )
    if not unique:
        raise UsageError(f"{name} names no repository.")
    listing.rows = list(unique.values())
    return listing


def each_once(rows: Sequence[Row]) -> list[Row]:
    """A list may give one repository several tasks. This is for the commands that take none."""
    first: dict[object, Row] = {}
    for row in rows:
        first.setdefault((_identity(row.repo), row.ref, row.file_url), replace(row, task=None))
    return list(first.values())


def _identity(address: str) -> str:
    port = re.match(r"\w+://[^/]*:(?!(?:22|80|443)/)(\d+)/", address)
    return (projects.normalise(address) or address) + (f" {port[1]}" if port else "")


def _address(row: Row, folder: Callable[[str], str | None]) -> str:
    path = row.repo.removeprefix("file://")
    address = folder(path) or path
    if not _names_a_repository(row.repo, folder):
        raise UsageError(
            f'"{one_line(row.repo, 80)}" is neither a git URL nor a folder. '
            "Write https://host/path, or begin a comment with #."
        )
    # A missing folder fails only its own row, later, as an unreachable remote does.
    projects.check_address("/" if path.startswith((".", "~")) else address, row.ref)
    return address


def _names_a_repository(text: str, folder: Callable[[str], str | None]) -> bool:
    path = text.removeprefix("file://")
    plain = not re.search(r"[\s,;|\\#?]", text) and ("/" in text or "@" in text)
    return bool(folder(path) or (plain and (projects.normalise(text) or re.match(r"[.~]*/", path))))


def _is_blank_or_comment(line: str) -> bool:
    return not line.strip(f'{_SEPARATORS}"\xa0\ufeff ') or line.lstrip('\ufeff\t" ').startswith("#")


def _numbers_its_rows(line: str) -> bool:
    """Whether it is a header whose first column is called `#`."""
    return bool(re.match(f'"?#"?[{_SEPARATORS}]', line) and _header(line))


def _from_lines(lines: Sequence[str], listing: Listing, folder: Callable[[str], str | None]) -> Iterator[Row]:
    stated = [
        (number, line)
        for number, line in enumerate(lines, 1)
        if not _is_blank_or_comment(line) or _numbers_its_rows(line)
    ]
    for position, (number, line) in enumerate(stated[:10]):
        if header := _header(line):
            for earlier, title in stated[:position]:
                if _names_a_repository(re.split(f"[{_SEPARATORS}]", title)[0].strip(), folder):
                    listing.problems.append(f"line {earlier}: this repository comes before the header.")
            yield from _from_csv(lines, number, *header, listing)
            return
    for number, line in stated:
        yield Row(re.sub(r"\s+#.*", "", line).strip().rstrip(_SEPARATORS).strip('"'), where=f"line {number}")


def _header(line: str) -> tuple[list[str], str] | None:
    separator = max(_SEPARATORS, key=line.count)
    names = [cell.strip().strip('"').strip().lower() for cell in line.split(separator)]
    names = ["repo" if name == "repository" and "repo" not in names else name for name in names]
    return (names, separator) if "repo" in names else None


def _from_csv(
    lines: Sequence[str], first: int, names: list[str], separator: str, listing: Listing
) -> Iterator[Row]:
    for name in dict.fromkeys(filter(None, names)):
        if name in COLUMNS and names.count(name) > 1:
            listing.problems.append(f'line {first}: the column "{name}" is there twice.')
        elif name in ("branch", "tag", "commit") and "ref" not in names:
            listing.problems.append(f'line {first}: there is no column "{name}". Did you mean "ref"?')
        elif meant := difflib.get_close_matches(name, set(COLUMNS) - set(names), n=1, cutoff=0.8):
            listing.problems.append(f'line {first}: there is no column "{name}". Did you mean "{meant[0]}"?')
        elif name not in COLUMNS:
            listing.notes.append(f'the column "{one_line(name, 40)}" is not used')
    rest = iter(enumerate(lines[first:], first + 1))
    for number, line in rest:
        # Quoted, or before the repo, a cell such as "#12 is broken" may be data.
        is_data = line.lstrip().startswith('"#') and names[0] != "repo"
        if (_is_blank_or_comment(line) and not is_data) or _header(line) == (names, separator):
            if names[0] != "repo" and re.search(r"://|@.*:", line) and re.match(r"\s*#\w", line):
                listing.problems.append(
                    f"line {number}: quote its first cell, or put a space after # for a comment."
                )
            continue
        # A quoted cell takes as many more lines as it needs.
        source = (f"{text}\n" for part in ([(number, line.strip(" "))], rest) for _, text in part)
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            listing.problems.append(f"line {number}: its quotes do not match ({error}).")
            return
        values = {name: cell for name, cell in zip(names, cells, strict=False) if name in COLUMNS and cell}
        if any(cells[len(names) :]):
            listing.problems.append(
                f"line {number}: it has more cells than the header. Quote those that hold {separator!r}."
            )
        elif "repo" not in values:
            listing.problems.append(f"line {number}: its repo is empty.")
        else:
            yield Row(**values, file_url=False, where=f"line {number}")


def _from_json(lines: Sequence[str], listing: Listing) -> Iterator[Row]:
    try:
        entries = json.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        listing.problems.append(f"this is not valid JSON: {error}")
        return
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
        fields: dict[str, Any] = entry if isinstance(entry, dict) else {"url": entry}
        short = fields.get("nameWithOwner")
        address = fields.get("url") or fields.get("sshUrl") or (short and f"https://github.com/{short}")
        if not isinstance(address, str):
            listing.problems.append(
                f"entry {number}: it has no url. Use `gh repo list --json url,isArchived,isEmpty`."
            )
            continue
        skipped = next((why for key, why in _SKIPPED.items() if fields.get(key) is True), None)
        yield Row(address.strip(), skipped=skipped, where=f"entry {number}")
