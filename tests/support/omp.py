"""A user of oh-my-pi."""

import json

from rsi_hosts.omp.quiet import OFFLINE
from tests.support.users import User

CONFIG = {
    "startup": {"checkUpdate": False, "setupWizard": False},
    "marketplace": {"autoUpdate": "off"},
    "dev": {"autoqa": False},
    "retry": {"enabled": False},
    "disabledProviders": ["ollama", "llama.cpp", "lm-studio", "amazon-bedrock", "google-vertex"],
}


class OmpUser(User):
    host = "omp"

    def __init__(self, cluster, model, folder, path):
        super().__init__(cluster, model, folder)
        self.env |= {"PATH": path, "AWS_EC2_METADATA_DISABLED": "true"}
        # An omp that a test starts by itself then calls nothing but the scripted model.
        self.env |= {"BUN_OPTIONS": f"--preload={OFFLINE}", "RSI_ONLY_ORIGIN": model.url}
        self.agent = self.home / ".omp/agent"
        (self.home / ".pi").rename(self.home / ".omp")
        (self.agent / "settings.json").unlink()
        (self.agent / "config.yml").write_text(json.dumps(CONFIG))
        self.git("mv", ".pi", ".omp")
        self.commit()

    def models(self, **providers):
        (self.agent / "models.yml").write_text(json.dumps({"providers": providers}))

    def settings(self, **values):
        earlier = json.loads((self.cwd / ".omp/settings.json").read_text())["rsi"]
        self.write(".omp/settings.json", json.dumps({"rsi": earlier | values}))
