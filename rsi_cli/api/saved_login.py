"""The shared cluster that `rsi login` has remembered, and how the environment overrides it."""

import json
import os
from pathlib import Path

import platformdirs

from rsi_cli.cluster.address_file import Address
from rsi_core import atomic
from rsi_core.errors import SettingsError

# As the value of RSI_URL, this chooses the local cluster in spite of a login.
LOCAL = "local"


def path() -> Path:
    return platformdirs.user_config_path("rsi") / "login.json"


def save(address: Address) -> None:
    path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write(path(), json.dumps(address._asdict()), private=True)


def shared_cluster() -> Address | None:
    url, token = os.environ.get("RSI_URL", "").strip().rstrip("/"), os.environ.get("RSI_TOKEN", "").strip()
    if url == LOCAL:
        return None
    saved = None if url and token else _saved()
    # The saved token goes to no other address than its own.
    if saved and url in ("", saved.url):
        return Address(saved.url, token or saved.token)
    return Address(url, token) if url else None


def _saved() -> Address | None:
    try:
        fields = json.loads(path().read_bytes())
        return Address(fields["url"].rstrip("/"), fields["token"].strip())
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SettingsError(f"{path()} is damaged. Run `rsi login URL` again, or `rsi logout`.") from None
