import io
import os
import random
import tarfile

import pytest

from rsi_core.errors import Invalid, TooLarge, UsageError
from rsi_core.harness import guards
from rsi_core.harness.delta import Write, apply
from rsi_core.harness.folder import read_surface
from rsi_core.harness.surface import File, Surface
from rsi_core.limits import MAX_SNAPSHOT_BYTES, MIB
from rsi_core.repositories import snapshot
from rsi_core.settings.schema import Settings
from rsi_hosts.pi.layout import LAYOUT as PI


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "copy").mkdir()
    return tmp_path / "copy"


def packed(root, paths):
    archive = io.BytesIO()
    warnings = snapshot.pack(root, paths, archive)
    return archive.getvalue(), warnings


def test_files_modes_and_inner_links_survive_and_links_that_leave_are_named(root, copy):
    long = f"{'深' * 60}/{'x' * 200}"
    (root / long).parent.mkdir()
    (root / long).write_bytes(b"\0\r\n\xff")
    (root / long).chmod(0o700)
    (root / "absolute").symlink_to(root / long)
    (root / "dangling").symlink_to("nothing")
    (root / "leaving").symlink_to(copy)
    (root / "through").symlink_to((root / long).parent)

    paths = [long, "absolute", "dangling", "leaving", "deleted", f"through/{'x' * 200}"]
    data, (warning,) = packed(root, paths)
    snapshot.unpack(io.BytesIO(data), copy)
    assert warning.endswith(": leaving")
    assert sorted(os.listdir(copy)) == ["absolute", "dangling", "深" * 60]
    assert (copy / "absolute").resolve() == copy / long
    assert (copy / long).read_bytes() == b"\0\r\n\xff"
    assert os.access(copy / long, os.X_OK)

    os.utime(root / long, (1, 1))
    assert packed(root, reversed(paths))[0] == data


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", ".git/config", "a/.GIT/config"])
def test_an_archive_cannot_write_outside_its_folder_or_into_git(copy, name):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo(name))
    with pytest.raises(UsageError, match="not a path inside"):
        snapshot.unpack(io.BytesIO(archive.getvalue()), copy)


def test_large_files_of_any_kind_survive_and_an_edit_applies_to_the_whole_file(root, copy):
    noise = random.Random(1).randbytes(50_000)
    files = {
        "empty": b"",
        "zeros": bytes(50_000),
        "noise": noise,
        "same": b"a\n" * 20_000,
        "line": b"a, " * 9_000,
    }
    files[os.fsdecode(b"\xff")] = noise.hex().encode() * 50
    for name, data in files.items():
        (root / name).write_bytes(data)
    data, _ = packed(root, files)
    snapshot.unpack(io.BytesIO(data), copy, {"noise": lambda whole: whole[::-1]})
    assert {each.name: each.read_bytes() for each in copy.iterdir()} == files | {"noise": noise[::-1]}
    with pytest.raises(UsageError, match="damaged"):
        snapshot.unpack(io.BytesIO(data[:-1]), copy / "again")


def test_an_archive_of_an_earlier_release_opens_whole(root, copy):
    (root / "run").write_bytes(large := b"x" * (MIB + 1))
    (root / "run").chmod(0o755)
    (root / "link").symlink_to("run")
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        tar.add(root, "old")
    snapshot.unpack(io.BytesIO(archive.getvalue()), copy)
    assert ((copy / "old/link").read_bytes(), os.readlink(copy / "old/link")) == (large, "run")
    assert os.access(copy / "old/run", os.X_OK)


def test_a_project_over_the_limit_is_refused_with_its_largest_folder(root):
    (root / "data").mkdir()
    with (root / "data/sparse").open("wb") as file:
        file.truncate(MAX_SNAPSHOT_BYTES + 1)
    with pytest.raises(TooLarge, match="The largest: data"):
        packed(root, ["data/sparse"])


def test_an_archive_of_endless_empty_records_is_refused(copy, monkeypatch):
    monkeypatch.setattr(snapshot, "_MAX_RECORDS", 100)
    one_file, no_more_of_it = b"\1\0\1\0\0a", b"\4\0\0\0\0"
    with pytest.raises(TooLarge):
        snapshot.unpack(io.BytesIO(one_file + no_more_of_it * 100), copy)


def test_a_surface_holds_no_secret_nothing_from_outside_and_no_loop(root, copy):
    skill = root / ".pi/skills/a"
    skill.mkdir(parents=True)
    logins = (".env", "token.json", "client_secret_12.json", "Credentials.yaml", "a.pem", "id_rsa", ".netrc")
    kept = ("SKILL.md", "credentials.py", "secrets.md", "tokenizer.json", "tokens.json")
    for path in (*(skill / name for name in (*kept, *logins)), copy / "SKILL.md"):
        path.write_text("text")
    (skill / "loop").symlink_to("..")
    (skill.parent / "outside").symlink_to(copy)
    surface = read_surface(root, "", PI)
    assert list(surface.files) == [f".pi/skills/a/{name}" for name in kept]
    assert surface.real(".pi/skills/outside/SKILL.md") is None


def test_links_that_repeat_each_other_are_refused_before_they_fill_a_workers_memory(root):
    (root / ".pi/skills").mkdir(parents=True)
    (root / "shared").mkdir()
    for number in range(101):
        (root / f"shared/{number}").touch()
        (root / f".pi/skills/{number}").symlink_to("../../shared")

    with pytest.raises(TooLarge, match="links lead to the same files more than 10,000 times"):
        read_surface(root, "", PI)


@pytest.mark.parametrize("name", [".env.sh", "node_modules/a.js", "a.rsi-new", "token.json"])
def test_a_delta_cannot_add_a_file_that_a_revert_would_not_see(name):
    base = Surface(layout=PI, files={".pi/skills/a/SKILL.md": File(data=b"text")})
    after = apply(base, [Write(f".pi/skills/a/scripts/{name}", "true")])
    with pytest.raises(Invalid, match="could not be reverted"):
        guards.validate(base, after, Settings(), "task")
