"""A team's secrets, which are files on the worker, in the folders `git`, `forge`, `commit` and `setup` of `TEAM`."""

from pathlib import Path

from rsi_core.errors import SettingsError
from rsi_worker.runtime.job import Job


def place(job: Job, kind: str, name: str) -> str:
    """Where the file belongs, for a message."""
    folder = job.config.secrets_dir if job.config.local else "$RSI_SECRETS_DIR"
    return f"{folder}/{job.claim.team.name}/{kind}/{name}"


def read(job: Job, kind: str, name: str) -> str | None:
    """Read anew each time, so that a secret can be changed while the worker runs. The caller masks what is secret."""
    if job.config.secrets_dir is None:
        return None
    folder = Path(job.config.secrets_dir, job.claim.team.name, kind)
    where = f"{job.claim.team.name}/{kind}/{name}"
    try:
        # `glob` would treat an unreadable folder as an empty one.
        matching = [file for file in folder.iterdir() if file.name.lower() == name.lower()]
        if not matching:
            return None
        if len(matching) > 1:
            raise SettingsError(f"The worker has the secret {where} in more than one spelling.")
        secret = matching[0].read_text("utf-8-sig").strip()
    except FileNotFoundError:
        return None
    except (UnicodeError, OSError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise SettingsError(f"The worker cannot read the secret {where}: {why}.") from None
    if not secret or "\0" in secret:
        raise SettingsError(f"The worker's secret {where} is empty, or is not UTF-8.")
    return secret


def read_secret(job: Job, kind: str, name: str) -> str | None:
    if found := read(job, kind, name):
        job.secrets.append(found)
    return found


def for_git(job: Job, host: str) -> str | None:
    secret = read_secret(job, "git", host)
    if secret and not is_key(secret) and len(secret.split()) > 1:
        raise SettingsError(
            f"The worker's secret {job.claim.team.name}/git/{host} should hold TOKEN, USER:TOKEN or a private "
            "key in OpenSSH's format, and nothing else."
        )
    return secret


def is_key(secret: str) -> bool:
    return "PRIVATE KEY-----" in secret


def tidy_key(key: str) -> str:
    """ssh and gpg refuse a key that was pasted with an indent or with blanks at the ends of its lines."""
    return "".join(f"{line.strip()}\n" for line in key.splitlines())


def key_file(job: Job, name: str, key: str) -> Path:
    """A copy for ssh, which lasts as long as the attempt."""
    file = job.folder / "ssh" / name / "ssh-key"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(tidy_key(key))
    return file


def for_setup(job: Job, names: list[str]) -> dict[str, str]:
    found = {name: read_secret(job, "setup", name) for name in names}
    if missing := [name for name, secret in found.items() if secret is None]:
        raise SettingsError(
            f"setupSecrets names {missing[0]}, which the worker does not have for your team. "
            f"It belongs in the file {place(job, 'setup', missing[0])}."
        )
    return {name: str(secret) for name, secret in found.items()}
