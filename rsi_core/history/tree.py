"""A history as files, and back. An archive and a folder hold the same ones.

Each run and each adoption has files of its own, so that git can merge what two people exported.
"""

import posixpath
import re

from rsi_core.errors import UsageError
from rsi_core.harness.layout import EXPORT_MARKER
from rsi_core.harness.surface import Change, File
from rsi_core.history import pages
from rsi_core.history.records import (
    VERSION,
    EvidenceName,
    History,
    PastAdoption,
    PastRun,
    Strict,
    checking,
)
from rsi_core.history.stored import SUFFIX, Files, Stamp, composed, dump, load, same_words

_FORMAT = "rsi-history"
_RUN = re.compile(r"_runs/[^/]+\.json")
_ADOPTION = re.compile(r"[^/]+/[^/]+/history/[^/]+\.json")


class _Changed(Strict):
    path: str
    previous: Stamp | None
    surface: Stamp | None


class _Attachments(Strict):
    """The part of a record that stands for the files in the folder of the same name."""

    files: list[_Changed] = []
    evidence: dict[EvidenceName, Stamp] = {}


def write(history: History) -> dict[str, bytes]:
    """The files are in an order that leaves a valid export wherever the writing is interrupted."""
    files = {EXPORT_MARKER: dump({"format": _FORMAT, "version": VERSION}), ".gitattributes": b"* -text\n"}
    for run in sorted(history.runs, key=_name):
        folder, stamps = f"_runs/{_name(run)}", {}
        for name, text in sorted(run.evidence.items()):
            file = File(data=text.encode())
            files[f"{folder}/{name}{SUFFIX}"], stamps[name] = file.data, {"sha256": file.sha}
        files[f"{folder}.json"] = dump(
            run.model_dump(mode="json", exclude={"evidence"}) | {"evidence": stamps}
        )
    for adoption in history.oldest_first:
        folder = f"{adoption.entry}/history/{_name(adoption)}"
        changed = [
            _Changed(
                path=each.path, previous=Stamp.of(each.before), surface=Stamp.of(each.after)
            ).model_dump()
            for each in adoption.changes
        ]
        files |= _copies(folder, adoption)
        # Release 0.1.0 refuses a field that it does not know.
        left_out = {"changes"} if adoption.pr else {"changes", "pr"}
        files[f"{folder}.json"] = dump(
            adoption.model_dump(mode="json", exclude=left_out) | {"files": changed}
        )
    return {composed(path): data for path, data in (files | _readable_copies(history)).items()}


def _name(record: PastRun | PastAdoption) -> str:
    return f"{record.created:%Y%m%d-%H%M%S}-{record.id.hex[:12]}"


def _copies(folder: str, adoption: PastAdoption) -> dict[str, bytes]:
    return {
        _place(folder, side, change.path): file.data
        for change in adoption.changes
        for side, file in (("previous", change.before), ("surface", change.after))
        if file
    }


def _place(folder: str, side: str, path: str) -> str:
    return composed(f"{folder}/{side}/{path}{SUFFIX}")


def _readable_copies(history: History) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for entry in (entries := pages.entries(history)):
        files |= _copies(entry.name, entry.newest)
        files[composed(f"{entry.name}/EXPERIENCE.md")] = pages.experience(entry).encode()
    return files | {"INDEX.md": pages.index(entries, history).encode()}


def written(history: History) -> set[str]:
    """Every path that an export of this history, or of an earlier state of it, has used."""
    return {*write(history), *(path for each in history.adoptions for path in _copies(each.entry, each))}


def edited(files: Files, history: History) -> list[str]:
    """The pages and readable copies that someone has edited, so that they differ from the records."""
    return [
        path
        for path, data in _readable_copies(history).items()
        if path in files and not same_words(files[path], data)
    ]


def read(files: Files) -> History:
    _check_version(files)
    folders = {posixpath.dirname(path) for path in files}
    # Whoever deletes a run's folder, or has git ignore it, gives up its evidence.
    runs = [
        _run(files, path, path.removesuffix(".json") in folders)
        for path in sorted(files)
        if _RUN.fullmatch(path)
    ]
    adoptions = [_adoption(files, path) for path in sorted(files) if _ADOPTION.fullmatch(path)]
    with checking("The history"):
        return History(runs=runs, adoptions=adoptions)


def _check_version(files: Files) -> None:
    marker = load(files, EXPORT_MARKER)
    version = marker.get("version")
    if marker.get("format") != _FORMAT or type(version) is not int or version < 1:
        raise UsageError(f'{EXPORT_MARKER} should hold {{"format": "{_FORMAT}", "version": {VERSION}}}.')
    if version > VERSION:
        raise UsageError(
            f"This history is in version {version} of the format, and this release reads version {VERSION}. "
            "Upgrade rsi."
        )


def _run(files: Files, path: str, has_evidence: bool) -> PastRun:
    record, folder = load(files, path), path.removesuffix(".json")
    with checking(path):
        stamps = _Attachments(evidence=record.get("evidence", {})).evidence if has_evidence else {}
        evidence = {
            name: stamp.restore(files, f"{folder}/{name}{SUFFIX}").data.decode(errors="replace")
            for name, stamp in stamps.items()
        }
        return PastRun.model_validate(record | {"evidence": evidence})


def _adoption(files: Files, path: str) -> PastAdoption:
    record, folder = load(files, path), path.removesuffix(".json")
    with checking(path):
        changes = [
            Change(
                path=each.path,
                real=each.path,
                before=each.previous and each.previous.restore(files, _place(folder, "previous", each.path)),
                after=each.surface and each.surface.restore(files, _place(folder, "surface", each.path)),
            )
            for each in _Attachments(files=record.pop("files", None)).files
        ]
        return PastAdoption.model_validate(record | {"changes": changes})
