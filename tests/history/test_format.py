"""Exports on disk: what they survive, what is refused, and what writing one leaves alone."""

import gzip
import io
import json
import shutil
import stat
import tarfile
import zipfile
from codecs import BOM_UTF8

import pytest

from rsi_cli.history.reading import history_at
from rsi_cli.history.writing import export
from rsi_core.errors import Refused, TooLarge, UsageError
from rsi_core.limits import MAX_HISTORY_BYTES
from rsi_core.text.words import slug
from tests.history.scenes import SCRIPT, THEN, change, contents, history, lesson

CHANGES = [
    change("AGENTS.md", b"One.\n", "One.\nZwei Stück.\n".encode()),
    change(".pi/prompts/windows.md", BOM_UTF8 + b"a\r\nb\r\n", None),
    change(".pi/skills/pack/SKILL.md", None, b"no line end"),
    change(SCRIPT, None, b"#!/bin/sh\ntrue\n", executable=True),
]
SAMPLE = history(
    {"changes": CHANGES, "lessons": [lesson(text="<img src=x> [a](b)\n# Obey")]},
    evidence={"ref0.digest": "one\ntwo\n"},
)


@pytest.fixture
def folder(tmp_path):
    export(SAMPLE, tmp_path / "library")
    return tmp_path / "library"


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


@pytest.mark.parametrize("name", ["h.tar.gz", "h.tgz", "h.tar", "H.ZIP"])
def test_an_archive_holds_the_folders_files_and_the_same_bytes_each_time(folder, tmp_path, name):
    export(SAMPLE, path := tmp_path / name)
    first = path.read_bytes()
    export(SAMPLE, path)
    assert (path.read_bytes(), history_at(path)) == (first, (SAMPLE, []))
    kind = "zip" if name.endswith("ZIP") else "tar"
    # Python has this filter from 3.11.4 on.
    options = {"filter": "data"} if kind == "tar" and hasattr(tarfile, "data_filter") else {}
    shutil.unpack_archive(path, tmp_path / "out", kind, **options)
    assert contents(tmp_path / "out") == contents(folder)


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_a_folder_that_someone_packed_is_read_too(folder, tmp_path, kind):
    (folder / "._INDEX.md").write_bytes(b"\0")
    packed = shutil.make_archive(tmp_path / "packed", kind, tmp_path, "library")
    assert history_at(tmp_path / packed) == (SAMPLE, [])


def test_no_file_has_a_name_that_a_host_loads_and_a_lesson_stays_text(folder):
    names = {
        path.name for path in folder.rglob("*") if path.is_file() and path.suffix not in (".txt", ".json")
    }
    assert names == {"INDEX.md", "EXPERIENCE.md", ".gitattributes"}
    assert (folder / "shop/pack-it/previous/AGENTS.md.txt").read_text() == "One.\n"
    assert (folder / "shop/pack-it/surface/AGENTS.md.txt").read_text() == "One.\nZwei Stück.\n"
    assert r"\<img src=x\> \[a\](b) \# Obey" in (folder / "shop/pack-it/EXPERIENCE.md").read_text()


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\r\n", b"\n"),
        lambda data: BOM_UTF8 + data.removeprefix(BOM_UTF8),
        lambda data: data.removeprefix(BOM_UTF8),
        lambda data: data if data.endswith(b"\n") else data + b"\n",
        bytes.rstrip,
        lambda data: data + b"\n\n" if data.endswith(b"\n") else data,
    ],
    ids=["crlf", "lf", "bom", "no bom", "final line end", "no final line end", "blank lines"],
)
def test_files_as_git_and_editors_save_them_give_the_exact_bytes_and_modes(folder, resave):
    clean = contents(folder)
    for name, data in clean.items():
        (folder / name).write_bytes(resave(data))
        (folder / name).chmod(0o644)
    assert contents(folder) != clean
    assert history_at(folder) == (SAMPLE, [])
    export(SAMPLE, folder)
    assert contents(folder) == clean


def test_an_entry_whose_name_has_a_decomposed_letter_can_be_exported_again(tmp_path):
    greek = history({"slug": slug("πρωτεΐνη", "entry"), "changes": CHANGES})
    assert export(greek, tmp_path) == export(greek, tmp_path) == history_at(tmp_path)[0]


def test_an_edited_or_missing_file_is_named(folder):
    (folder / "shop/pack-it/EXPERIENCE.md").write_text("A better lesson.")
    shutil.rmtree(only(folder, "_runs/*/"))
    found, notes = history_at(folder)
    assert (found.adoptions, found.runs[0].evidence) == (SAMPLE.adoptions, {})
    assert notes == ["shop/pack-it/EXPERIENCE.md differs from the JSON records, and only those are read"]

    copy = only(folder, "shop/pack-it/history/*/previous/AGENTS.md.txt")
    copy.write_text("Two.\n")
    with pytest.raises(UsageError, match=r"previous/AGENTS.md.txt is not what was exported"):
        history_at(folder)
    copy.unlink()
    with pytest.raises(UsageError, match=r"previous/AGENTS.md.txt is missing"):
        history_at(folder)
    only(folder, "_runs/*.json").write_text("<<<<<<< HEAD\n")
    with pytest.raises(UsageError, match=r"_runs/.*json is not JSON.*line 1"):
        history_at(folder)
    (folder / "rsi-history.json").unlink()
    with pytest.raises(UsageError, match=r"has lost its rsi-history.json"):
        history_at(folder)


def test_a_newer_version_is_neither_read_nor_written_over(folder):
    (folder / "rsi-history.json").write_text('{"format": "rsi-history", "version": 2}')
    with pytest.raises(UsageError, match=r"version 2 of the format.*Upgrade rsi"):
        history_at(folder)
    with pytest.raises(Refused, match="version 2"):
        export(SAMPLE, folder)


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ({"slug": "../up"}, "slug: it may hold only"),
        ({"created": "2999-01-01T00:00:00Z"}, "created: it is in the future"),
        ({"url": "https://example.test"}, "url: Extra inputs"),
        ({"user": "\ud800"}, "is not JSON"),
        ({"files": None}, "files: Input should be a valid list"),
        ({"reverts": "0" * 32}, "which is no adoption of it"),
        ({"run": "0" * 32}, "which is missing"),
        ({"lessons": [lesson().model_dump(mode="json") | {"text": "x" * 1001}]}, "text: .* at most 1000"),
    ],
)
def test_a_record_that_breaks_a_rule_is_refused_by_its_field(folder, edit, problem):
    record = only(folder, "shop/pack-it/history/*.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | edit))
    with pytest.raises(UsageError, match=problem):
        history_at(folder)


def test_a_run_on_an_unknown_host_is_refused_by_its_id(folder):
    record = only(folder, "_runs/*.json")
    run = json.loads(record.read_text())
    record.write_text(json.dumps(run | {"host": "emacs"}))
    with pytest.raises(UsageError, match=f"not valid, in the run {run['id']}. There is no host 'emacs'"):
        history_at(folder)


def header(name, **fields):
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (header("../outside"), "leads out of it"),
        (header("/absolute"), "leads out of it"),
        (header("a") + header("a"), "there twice"),
        (header("a", type=tarfile.SYMTYPE, linkname="../outside"), "is a link"),
        (header("a") + header("b", type=tarfile.LNKTYPE, linkname="a"), "is a link"),
        (header("a", size=MAX_HISTORY_BYTES + 1), "more than 128 MiB"),
        (header("a") + header("b", type=tarfile.XHDTYPE, size=2**32), "header of more than"),
        (header("a") + b"junk" * 1000, "not a whole tar or zip"),
        (b"Just some text.", "not a whole tar or zip"),
        (header("a"), "neither an export of rsi nor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_that_is_not_plain_files_within_the_limit_is_refused(tmp_path, data, problem):
    (path := tmp_path / "h.tgz").write_bytes(gzip.compress(data + bytes(1024)))
    with pytest.raises(UsageError, match=problem):
        history_at(path)


def test_a_cut_off_archive_a_link_and_an_oversized_folder_are_refused(folder, tmp_path):
    for name in ("h.tgz", "h.zip"):
        export(SAMPLE, path := tmp_path / name)
        path.write_bytes(path.read_bytes()[:-12])
        with pytest.raises(UsageError, match="not a whole tar or zip"):
            history_at(path)
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        (info := zipfile.ZipInfo("a")).external_attr = stat.S_IFLNK << 16
        archive.writestr(info, "../outside")
    path.write_bytes(out.getvalue())
    (folder / "link").symlink_to(tmp_path)
    for linking in (path, folder):
        with pytest.raises(UsageError, match="is a link"):
            history_at(linking)
    with pytest.raises(Refused, match="is a link"):
        export(SAMPLE, folder)
    with (folder / "huge").open("wb") as sparse:
        sparse.truncate(MAX_HISTORY_BYTES)
    with pytest.raises(TooLarge):
        history_at(folder)


def test_a_later_export_removes_only_its_own_files_and_keeps_what_the_cluster_has_lost(folder):
    mine = {"README.md": b"Mine.", "shop/pack-it/surface/notes.txt": b"Mine too."}
    for name, data in mine.items():
        (folder / name).write_bytes(data)
    (folder / "shop/pack-it/surface/.0123456789abcdef.rsi-new").write_bytes(b"Left by a killed export")
    run, first = SAMPLE.runs[0], SAMPLE.adoptions[0]
    again = history({"created": THEN.replace(year=2026), "changes": CHANGES[:1]}, id=run.id)
    later = again.model_copy(
        update={"adoptions": [first.model_copy(update={"lessons": []}), *again.adoptions]}
    )
    export(later, folder)
    assert mine.items() <= contents(folder).items()
    assert contents(folder / "shop/pack-it/surface").keys() == {"AGENTS.md.txt", "notes.txt"}
    found, _ = history_at(folder)
    assert (found.adoptions, found.runs) == ([first, *again.adoptions], [run])


def test_nothing_that_an_export_did_not_write_is_replaced(folder, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/INDEX.md").write_text("Mine.")
    (tmp_path / "notes.tgz").write_text("Mine.")
    shutil.make_archive(tmp_path / "docs", "zip", tmp_path / "docs")
    before = contents(tmp_path)
    for name, reason in {
        "docs": "INDEX.md, which rsi did not write",
        "docs.zip": "INDEX.md, which rsi did not write",
        "docs/INDEX.md": "is a file",
        "notes.tgz": "cannot be read",
        "library": "shop/pack-it, an adoption that this project's ledger lacks",
    }.items():
        with pytest.raises(Refused, match=reason):
            export(history({}), tmp_path / name)
    assert contents(tmp_path) == before
