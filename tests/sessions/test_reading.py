"""Finding session files, reading what is new in them, and counting nothing twice."""

import os
import shutil
from itertools import pairwise

import pytest
from msgspec import structs

from rsi_cli.project.host_evidence import LocalEvidence
from rsi_cli.sessions import progress, scanning
from rsi_core.errors import UsageError
from rsi_core.evidence.sessions.records import Tally

NO_TARGET = "make: *** No rule to make target 'test'.  Stop."


def troubled(session):
    return session.fails("make test", NO_TARGET, 2).bash("make check")


def long(session):
    """Only a long file is read on from where it was left."""
    return session.says("." * scanning.RESUMED_BYTES)


def overwrite(path, old, new):
    """In place, and with the same size."""
    data = path.read_bytes()
    assert old in data
    assert len(old) == len(new)
    with open(path, "r+b") as file:
        file.write(data.replace(old, new, 1))


@pytest.mark.parametrize("host", ["pi", "omp"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_of_both_hosts_gives_the_same_evidence(laptop, host, version):
    written = troubled(laptop.session(host, version=version))
    written.save()
    (session,) = laptop.read(host)
    assert (session.id, session.host, session.turns) == (written.id, host, 1)
    assert session.tools == {"bash": Tally(results=2, errors=1)}
    assert [(one.call, one.said, one.fix) for one in session.incidents] == [
        ("make test", "make: *** No rule to make target 'test'. Stop.", "make check")
    ]
    assert laptop.read("omp" if host == "pi" else "pi") == []


def test_the_header_decides_which_project_a_session_belongs_to(laptop):
    # Both of these are encoded as the same folder name.
    below, beside = laptop.project / "web", laptop.project.with_name("parcels-web")
    ours, theirs = laptop.session(cwd=below), laptop.session(cwd=beside)
    assert ours.save().parent == theirs.save().parent
    assert [session.id for session in laptop.read()] == [ours.id]


def test_hosts_that_share_an_agent_folder_keep_their_own_sessions(laptop, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(laptop.agent()))
    pi, omp = laptop.session(), laptop.session("omp")
    pi.save()
    omp.path = pi.path.with_name(omp.path.name)
    omp.save()
    assert [[session.id for session in laptop.read(host)] for host in ("pi", "omp")] == [[pi.id], [omp.id]]


def test_a_file_without_a_title_among_omps_is_omps(laptop):
    session = troubled(laptop.session("omp", version=2))
    del session.entries[0]
    session.save()
    assert laptop.counts("omp") == (2, 1)


def test_a_session_folder_named_in_the_settings_is_read(laptop):
    (laptop.project / ".pi").mkdir()
    (laptop.project / ".pi/settings.json").write_text('{"sessionDir": "logs"}')
    session = troubled(laptop.session())
    session.path = laptop.project / "logs/one.jsonl"
    session.save()
    assert laptop.counts() == (2, 1)


def last_used(project):
    return next(iter(LocalEvidence(project, list).with_sessions(["pi", "omp"])), None)


def test_the_host_last_used_is_the_one_with_the_newest_session(laptop):
    assert last_used(laptop.project) is None
    laptop.session("omp", cwd=laptop.home).save()
    older = laptop.session().save()
    assert last_used(laptop.project) == "pi"
    laptop.session("omp").save()
    os.utime(older, (1, 1))
    assert last_used(laptop.project) == "omp"


def mark_what_is_kept(laptop, host):
    """The mark is in no session file, so it lasts only while the file is read on from where it was left."""
    known = progress.load(place := progress.place(laptop.project, host))
    for found in known.values():
        found.tracker = found.tracker.replace(b"make test", b"make MARK")
    progress.save(place, known)


def test_entries_that_were_read_are_not_parsed_again(laptop):
    session = troubled(long(laptop.session()))
    session.save()
    assert laptop.counts() == (2, 1)
    mark_what_is_kept(laptop, "pi")
    troubled(session).save()
    assert (laptop.counts(), "make MARK" in repr(laptop.read())) == ((4, 2), True)
    progress.place(laptop.project, "pi").unlink()
    assert (laptop.counts(), "make MARK" in repr(laptop.read())) == ((4, 2), False)


def test_a_title_that_omp_rewrites_does_not_start_the_file_again(laptop):
    path = troubled(long(laptop.session("omp"))).save()
    assert laptop.counts("omp") == (2, 1)
    mark_what_is_kept(laptop, "omp")
    overwrite(path, b'"title":"","pad":"   ', b'"title":"Fix","pad":"')
    assert (laptop.counts("omp"), "make MARK" in repr(laptop.read("omp"))) == ((2, 1), True)


def test_reading_in_pieces_cut_anywhere_gives_what_reading_at_once_gives(laptop):
    parent = long(laptop.session()).fails("pytest", "bash: pytest: command not found", 127)
    session = troubled(parent.fork().user("Again, für mich.")).bash("pip install requests")
    session.user("No, never use pip. Use uv.").fails("python3 a.py", "No module named yaml")
    data = session.bash("uv sync").bash("python3 a.py").save().read_bytes()
    whole = laptop.read()
    assert sum(len(found.incidents) for found in whole) == 4
    session.path.unlink()
    assert laptop.read() == []
    cuts = [*range(0, 1_000, 97), *range(scanning.RESUMED_BYTES, len(data), 97), len(data)]
    for start, end in pairwise(cuts):
        with open(session.path, "ab") as file:
            file.write(data[start:end])
        in_pieces = laptop.read()
    assert in_pieces == whole


def test_a_half_written_line_counts_once_when_it_is_whole(laptop):
    path = troubled(long(laptop.session())).save()
    data = path.read_bytes()
    path.write_bytes(data[:-20])
    assert laptop.counts() == (1, 1)
    for rest in (data[-20:-1], b"\n"):
        with open(path, "ab") as file:
            file.write(rest)
        assert laptop.counts() == (2, 1)


@pytest.mark.parametrize("calls", [1, 2, 5])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_replaced_file_is_read_afresh(laptop, calls, in_place):
    path = troubled(long(laptop.session())).save()
    assert laptop.counts() == (2, 1)
    other = long(laptop.session())
    for _ in range(calls):
        other.bash("ls")
    (shutil.copyfile if in_place else os.replace)(other.save(), path)
    other.path.unlink(missing_ok=True)
    assert laptop.counts() == (calls, 0)


def test_text_that_is_blanked_out_in_the_middle_of_a_file_is_forgotten(laptop):
    written = long(laptop.session()).user("Deploy.").fails("deploy hunter22", "error: no such region", 1)
    for _ in range(40):
        written.bash("ls")
    path = written.save()
    assert "hunter22" in repr(laptop.read())
    path.write_bytes(path.read_bytes().replace(b"hunter22", b"xxxxxxxx"))
    assert "hunter22" not in repr(laptop.read())


def test_a_deleted_session_is_forgotten(laptop):
    path = troubled(laptop.session()).save()
    assert laptop.counts() == (2, 1)
    path.unlink()
    assert laptop.read() == []
    assert progress.load(progress.place(laptop.project, "pi")) == {}


def test_counts_that_the_first_release_kept_are_read_afresh(laptop):
    laptop.session().bash("pytest | tail", "bash: pytest: command not found").save()
    laptop.read()
    known = progress.load(place := progress.place(laptop.project, "pi"))
    for kept in known.values():
        kept.recording.own.tools["bash"] = Tally(results=1, errors=0)
    progress.save(place, known)
    assert laptop.counts() == (1, 0)
    place.write_bytes(b"3 " + place.read_bytes().partition(b" ")[2])
    assert laptop.counts() == (1, 1)


def test_damaged_progress_only_costs_a_second_reading(laptop):
    troubled(laptop.session()).save()
    first = laptop.read()
    overwrite(progress.place(laptop.project, "pi"), b"make check", b"make other")
    assert laptop.read() == first


def test_both_branches_count_and_neither_mends_the_other(laptop):
    session = laptop.session().bash("ls")
    before = session.leaf
    session.fails("make test", NO_TARGET, 2).leaf = before
    session.entry("branch_summary", summary=NO_TARGET).bash("make check")
    assert [one.fix for one in laptop.incidents(session)] == [None]
    assert laptop.counts() == (3, 1)


def test_compaction_and_unknown_entries_hide_nothing_and_add_nothing(laptop):
    session = laptop.session().fails("make test", NO_TARGET, 2)
    session.entry("compaction", summary=NO_TARGET, retainedTail=[session.entries[-1]["message"]])
    session.entry("context_edit", targetId=session.entries[-2]["id"], replacement=None)
    session.entry("of_the_future", message=[1]).message("hookMessage", "No, never use make.")
    assert [one.fix for one in laptop.incidents(session.bash("make check"))] == ["make check"]
    assert laptop.counts() == (2, 1)


@pytest.mark.parametrize("version", [1, 3])
def test_forks_share_their_history_even_when_the_original_is_gone(laptop, version):
    original = troubled(laptop.session(version=version))
    one, other = original.fork().user("More.").bash("ls"), original.fork()
    for session in (original, one, other, one.fork().user("More.").bash("pwd")):
        session.save()
    assert laptop.counts() == (4, 1)
    original.path.unlink()
    assert laptop.counts() == (4, 1)
    assert [found.id for found in laptop.read() if found.incidents] == [original.id]


def test_a_fork_that_is_named_alone_brings_its_history(laptop):
    original = troubled(laptop.session())
    files = [original.fork().user("More.").bash("ls").save(), original.save()]
    assert laptop.counts(files=files[:1]) == laptop.counts(files=files) == (3, 1)


def test_a_copy_of_a_file_counts_once_and_the_longer_counts(laptop):
    session = troubled(laptop.session())
    shutil.copy(session.save(), copy := session.path.with_name("copy.jsonl"))
    session.bash("ls").save()
    assert laptop.counts() == laptop.counts(files=[copy, session.path, session.path]) == (3, 1)


def test_a_subagent_counts_for_its_parent_and_not_again_for_a_fork(laptop):
    parent = laptop.session("omp").call("task", {"tasks": []})
    child = troubled(laptop.session("omp", parentSession=str(parent.path))).user("No, never run make test.")
    child.path = parent.path.with_suffix("") / "Check.jsonl"
    fork = parent.fork()
    for session in (parent, child, fork):
        session.save()
    shutil.copytree(child.path.parent, fork.path.with_suffix(""))
    assert laptop.counts("omp") == (3, 1)
    incidents = [one for session in laptop.read("omp") for one in session.incidents]
    assert [(one.kind, one.session) for one in incidents] == [("error", parent.id)]


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b'\n{"type":"mess\n[1]\n\xff\0\n', 1),
        lambda data: data.replace(b"(no output)", "a\u2028b".encode() + b"\\ud83d \xff" + b"x" * 1_300_000),
        lambda data: data.replace(b'"isError":false', b'"isError":false,"durationMs":"7","cost":NaN'),
    ],
    ids=["BOM", "CRLF", "blank lines", "no last line end", "damaged lines", "odd and long output", "numbers"],
)
def test_a_file_gives_the_same_result_however_it_was_saved(laptop, save):
    path = troubled(laptop.session()).save()
    (clean,) = laptop.read()
    path.write_bytes(data := save(path.read_bytes()))
    skipped = {"(damaged)": 3} if b"\n[1]\n" in data else {}
    assert laptop.read() == [structs.replace(clean, skipped=skipped)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is not a session"),
        (b"# Notes\n", "is not a session"),
        ('{"type":"session","id":"a"}\n'.encode("utf-16"), "UTF-8"),
        (b'{"type":"session","id":"a"}\n{"type":"agent_start"}\n', "is not a session"),
    ],
)
def test_a_named_file_that_is_no_session_is_refused_and_a_stray_one_is_passed_over(laptop, content, message):
    path = troubled(laptop.session()).save().with_name("stray.jsonl")
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UsageError, match=message):
        laptop.read(files=[path])
    assert laptop.counts() == (2, 1)


@pytest.mark.parametrize("written", ["", "soon", "0001-01-01T00:00:00+14:00"])
def test_a_time_that_cannot_be_read_loses_no_evidence(laptop, written):
    session = troubled(laptop.session())
    for entry in session.entries:
        entry["timestamp"] = written
    assert [one.fix for one in laptop.incidents(session)] == ["make check"]


def test_what_is_kept_of_a_session_is_bounded_and_still_counts_everything(laptop):
    session = laptop.session()
    for number in range(300):
        session.fails("make test", NO_TARGET, 2).fails("x", f"bash: tool{number}: command not found", 127)
    found = laptop.findings(session)
    assert (found.tool_errors, found.troubles[0].times) == (600, 300)
    assert len(laptop.incidents(session)) < 120


def test_secrets_and_the_users_folders_reach_neither_the_findings_nor_the_disk(laptop, monkeypatch):
    shaped, shapeless = "ghp_" + "a1B2" * 9, "correct horse " + "battery" * 20
    monkeypatch.setenv("DEPLOY_TOKEN", shapeless)
    session = long(laptop.session())
    for _ in range(2):
        session.fails(f"deploy {laptop.project}/a /home/dev/b --with {shaped}", f"denied: {shapeless}")
        # Each of the cuts goes through a secret.
        session.fails("upload", f"error: {'.' * 200} {shapeless}").fails(f"send {'.' * 220} {shaped}", "no")
    session.user(f"No, never deploy with {shaped}.").says(f"I will keep {shaped}.").bash("env", shapeless)
    # This call never returns.
    arguments = {"path": f"{shaped}.txt", "pattern": shaped}
    session.message("assistant", [{"type": "toolCall", "id": "last", "name": "grep", "arguments": arguments}])
    found = laptop.findings(session).model_dump_json()
    assert "deploy a ~/b --with [masked]" in found
    assert str(laptop.project) not in found
    kept = progress.place(laptop.project, "pi")
    for text in (found, kept.read_bytes().decode(errors="replace")):
        assert "ghp_" not in text
        assert "horse" not in text
    assert kept.stat().st_mode & 0o077 == 0
