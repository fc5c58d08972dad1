"""A team's secrets, which are files on the worker: `TEAM/git/HOST` and `TEAM/setup/NAME`."""

from pathlib import Path

from rsi_core.errors import SettingsError
from rsi_worker.job import Job


def _read(job: Job, kind: str, name: str) -> str | None:
    """Read anew each time, so that a secret can be changed while the worker runs."""
    if job.config.secrets_dir is None:
        return None
    files = Path(job.config.secrets_dir, job.claim.team.name, kind).glob("*")
    matching = [file for file in files if file.name.lower() == name.lower()]
    if not matching:
        return None
    where = f"{job.claim.team.name}/{kind}/{name}"
    if len(matching) > 1:
        raise SettingsError(f"The worker has the secret {where} in more than one spelling.")
    try:
        secret = matching[0].read_text("utf-8-sig").strip()
    except (UnicodeError, OSError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise SettingsError(f"The worker cannot read the secret {where}: {why}.") from None
    if not secret or "\0" in secret:
        raise SettingsError(f"The worker's secret {where} is empty, or is not UTF-8.")
    job.secrets.append(secret)
    return secret


def for_git(job: Job, host: str) -> str | None:
    return _read(job, "git", host)


def for_setup(job: Job, names: list[str]) -> dict[str, str]:
    found = {name: _read(job, "setup", name) for name in names}
    if missing := [name for name, secret in found.items() if secret is None]:
        folder = job.config.secrets_dir if job.config.local else "$RSI_SECRETS_DIR"
        raise SettingsError(
            f"setupSecrets names {missing[0]}, which the worker does not have for your team. "
            f"It belongs in the file {folder}/{job.claim.team.name}/setup/{missing[0]}."
        )
    return {name: str(secret) for name, secret in found.items()}
