"""What the tests of starting Codex share."""

import tomli_w

from rsi_core.settings.files import read_toml
from rsi_hosts.codex import config

SUBAGENT = 'name = "counter"\ndescription = "Counts the parcels."\ndeveloper_instructions = "ORDERS"\n'


def configure(user, file=config.FILE, **values):
    """Add to the user's own settings. None takes a key out."""
    settings = _stated(config.merged(read_toml(user.agent / file), values))
    (user.agent / file).write_text(tomli_w.dumps(settings))


def provide(user, **values):
    """Change the provider `local`."""
    configure(user, model_providers={"local": values})


def _stated(values):
    if not isinstance(values, dict):
        return values
    return {key: _stated(value) for key, value in values.items() if value is not None}
