"""The environment in which git may reach a run's remote."""

import base64
import os
import shlex

from rsi_core import addresses
from rsi_core.errors import SettingsError
from rsi_worker import team_secrets
from rsi_worker.job import Job

# These would point git at the repository that the user's shell was in.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


def environment(job: Job, url: str) -> dict[str, str]:
    """The user's own git login on the local cluster. On a shared one, the team's credential and no other."""
    if job.config.local:
        own = {key: value for key, value in job.shell.variables.items() if key not in _LOCATING}
        return own | {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}

    address = addresses.allowed(url, job.claim.team.git_hosts)
    secret = team_secrets.for_git(job, address.host)
    is_key = secret is not None and team_secrets.is_key(secret)
    if secret and is_key != (address.scheme == "ssh"):
        has, form = ("an SSH key", "user@host:path") if is_key else ("a token", "https://host/path")
        raise SettingsError(f"Your team has {has} for {address.host}, so write the address as {form}.")
    # A redirect could lead to a host that was not allowed.
    settings = {"http.followRedirects": "false"}
    if secret and not is_key:
        login = base64.b64encode((secret if ":" in secret else f"x-access-token:{secret}").encode()).decode()
        settings["http.extraHeader"] = f"Authorization: Basic {login}"
        job.secrets.append(login)
    env = {
        **job.shell.toolchain,
        **job.shell.proxies,
        "HOME": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": address.scheme,
        "GIT_SSH_COMMAND": _ssh(job, secret if is_key else None),
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def _ssh(job: Job, key: str | None) -> str:
    """ssh finds the worker's own keys and settings whatever HOME is, so each is turned off by name."""
    options = ["BatchMode=yes", "IdentitiesOnly=yes", "IdentityAgent=none", "StrictHostKeyChecking=yes"]
    known = job.config.secrets_dir / "known_hosts" if job.config.secrets_dir else os.devnull
    options += [f'UserKnownHostsFile="{known}"', "UpdateHostKeys=no", "ConnectTimeout=30"]
    if key is None:
        options.append("PubkeyAuthentication=no")
    else:
        file = job.folder / "ssh-key"
        file.touch(mode=0o600)
        # ssh refuses a key that was pasted with an indent or with blanks at the ends of its lines.
        file.write_text("".join(f"{line.strip()}\n" for line in key.splitlines()))
        options.append(f'IdentityFile="{file}"')
    return shlex.join(["ssh", "-F", os.devnull, *(f"-o{option}" for option in options)])
