import json

from rsi_core.harness import skills
from rsi_core.harness.loading.listing import Command, Listing
from rsi_core.settings.model_choice import ModelChoice
from rsi_hosts.protocol import Launch, Loading


class _Loading(Loading):
    def sent_texts(self, surface, path):
        return surface.files[path].text.splitlines() if surface.component(path) else []

    def listed_as(self, surface, path):
        return f"skill:{skills.folder_name(path)}" if surface.component(path) == "skill" else None

    def listing(self, output):
        line, ended, _ = output.partition(b"\n")
        if not ended:
            return None
        loaded = json.loads(line)
        commands = [Command(name=f"skill:{name}", path=path) for name, path in loaded["skills"].items()]
        return Listing(commands=commands, prompt=loaded["prompt"])

    def list_only(self, folder, repository):
        return Launch(["--list"])

    def collect(self, search):
        """It loads nothing besides its harness."""

    def is_carried(self, path):
        return False

    def has_extensions(self, project):
        return False

    def model_choice(self, locate):
        return ModelChoice()

    def trusts(self, project, agent_folder):
        return True

    def is_inert(self, path):
        return True


LOADING = _Loading()
