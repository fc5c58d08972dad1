"""Users of Claude Code and of Codex. Each keeps rsi's settings in `.rsi/`, and has stated the scripted prices."""

import json

import rsi_hosts
from rsi_cli.demo import VERIFIER, create_example
from rsi_cli.demo.billing import PRICES
from rsi_core.metering.prices import Prices
from rsi_core.settings.places import SETTINGS
from rsi_hosts import pricing
from rsi_hosts.protocol import Endpoint, Model
from tests.support.users import User


class _HostUser(User):
    def __init__(self, cluster, model, folder, path):
        super().__init__(cluster, model, folder)
        self.env["PATH"] = path

    def _set_up(self):
        self.agent = self.home / f".{self.host}"
        self.agent.mkdir(parents=True)
        self.choose(self.model_id)
        settings = {SETTINGS: {"host": self.host, "verifier": VERIFIER}}
        create_example(self.project, settings, rsi_hosts.layout_of(self.host).default_rules)

    def choose(self, model_id):
        """Makes the scripted model, under this id, the host's default."""
        self.model_id = model_id
        self._configure(Model("local", model_id, Prices.model_validate(PRICES), 200_000, 8192))

    def settings(self, **values):
        file = self.cwd / SETTINGS
        self.write(SETTINGS, json.dumps((json.loads(file.read_text()) if file.exists() else {}) | values))


class ClaudeUser(_HostUser):
    host, model_id = "claude", "claude-sonnet-4-6"

    def _configure(self, model):
        pricing.state(self.agent, model)
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": self.model.key,
            "ANTHROPIC_MODEL": model.id,
            # A Claude Code that a test starts by itself then calls nothing but the scripted model, and runs as root.
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "IS_SANDBOX": "1",
        }


class CodexUser(_HostUser):
    """This model calls tools from JavaScript. `choose("gpt-5.5")` gives one that calls them directly."""

    host, model_id = "codex", "gpt-6.2-sol"

    def _configure(self, model):
        endpoint = Endpoint(f"{self.model.url}/v1", self.model.key)
        self.env |= rsi_hosts.get(self.host).install.configure(self.agent, model, endpoint)
        del self.env["CODEX_HOME"]
