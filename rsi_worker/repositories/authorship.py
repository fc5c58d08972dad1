"""Who an adoption's commit is by, and the key that signs it. Only the worker's files and the user's git decide."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rsi_core.errors import SettingsError
from rsi_core.text import one_line
from rsi_worker import team_secrets
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Program
from rsi_worker.repositories.git import IDENTITY, Git, GitFailed, identity
from rsi_worker.runtime.job import Job

_GPG_SECONDS = 120


def commit(job: Job, git: Git, parent: str, tree: str, message: str, env: Mapping[str, str]) -> str:
    """Write the commit. If a key is set and cannot sign, there is no commit."""
    env, stdin = {**env, **_author(job, git)}, message.encode()
    if (key := team_secrets.read_secret(job, "commit", "signing-key")) is None:
        return git.line("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=stdin, env=env)

    if "PGP PRIVATE KEY BLOCK" in key:
        home = _keyring(job)
        settings, name = ["-c", "gpg.format=openpgp", "-c", "gpg.program=gpg"], _imported(job, home, key)
        env |= {"GNUPGHOME": str(home)}
    elif team_secrets.is_key(key):
        settings = ["-c", "gpg.format=ssh", "-c", "gpg.ssh.program=ssh-keygen"]
        name = str(team_secrets.key_file(job, "for signing", key))
        env |= {"SSH_ASKPASS_REQUIRE": "never", "SSH_AUTH_SOCK": ""}
    elif job.config.local and "\n" not in key:
        # It names a key of the user's own, as `user.signingKey` does.
        settings, name = [], key
    else:
        raise _cannot_sign(job, "It should hold a private key of OpenSSH or OpenPGP.")
    try:
        return git.line(
            *settings, "commit-tree", f"--gpg-sign={name}", "-p", parent, tree, stdin=stdin, env=env
        )
    except GitFailed as error:
        raise _cannot_sign(job, f"A private key there must have no passphrase. {error}") from None


def _author(job: Job, git: Git) -> dict[str, str]:
    if stated := team_secrets.read(job, "commit", "author"):
        if found := re.fullmatch(r"([^<>\n]*[^<>\s])[ \t]*<([^<>\s]+@[^<>\s]+)>", stated):
            return identity(found[1], found[2])
        file = team_secrets.place(job, "commit", "author")
        raise SettingsError(f"{file} should hold one line, such as `Harness bot <bot@example.com>`.")
    with suppress(GitFailed):
        if git("config", "user.email") and git("config", "user.name"):
            return {}
    return IDENTITY


def _keyring(job: Job) -> Path:
    """A new home for gpg in the attempt's folder. It is reached by a link, since its sockets need a short path."""
    link = Path(job.cleanup.enter_context(tempfile.TemporaryDirectory()), "g")
    link.symlink_to(tempfile.mkdtemp(dir=job.folder))
    (link / "gpg.conf").write_text("batch\npinentry-mode error\n")
    return link


def _imported(job: Job, home: Path, key: str) -> str:
    """The key's fingerprint."""
    argv, env = ["gpg", "--status-fd=1", "--import"], job.shell.toolchain | {"GNUPGHOME": str(home)}
    out, errors = Capture(), Capture()
    program = Program(argv, env, job.folder, team_secrets.tidy_key(key).encode())
    processes.run(program, job.lease, _GPG_SECONDS, out, errors)
    if found := re.search(r"IMPORT_OK \d+ (\w+)", out.text):
        return found[1]
    raise _cannot_sign(job, f"gpg must be installed, and able to import it: {one_line(errors.text, 300)}")


def _cannot_sign(job: Job, why: str) -> SettingsError:
    file = team_secrets.place(job, "commit", "signing-key")
    return SettingsError(
        job.masked(f"Nothing was pushed, because the commit cannot be signed with {file}. {why}")
    )
