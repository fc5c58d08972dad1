"""The models, prices and keys that the user's own oh-my-pi has."""

import json
from pathlib import Path
from typing import Any

from rsi_core.errors import MissingProgram, ProviderRefused, SettingsError
from rsi_core.settings.files import read_yaml
from rsi_core.text import one_line
from rsi_hosts.omp import choice
from rsi_hosts.omp.install import INSTALL
from rsi_hosts.omp.layout import LAYOUT
from rsi_hosts.omp.quiet import NO_EXTRAS, QUIET, offline
from rsi_hosts.pi_family import declared, model_keys
from rsi_hosts.pi_family.account import Account, Connection, printed_object, refuse_level
from rsi_hosts.pi_family.described import Described

NO_HARNESS = ["--no-extensions", "--no-skills", "--no-rules"]
# The sources from which omp loads a harness. Most are named after another agent, whose files omp reads too.
SOURCES = [
    *("native", "agents", "agents-md", "agent-plugins", "omp-plugins"),
    *("claude", "claude-md", "claude-plugins", "cline", "codex", "cursor", "gemini"),
    *("github", "mcp-json", "opencode", "ssh-json", "vscode", "windsurf"),
]
_DESCRIBE = Path(__file__).with_name("describe.js")
# omp gives a local server a quarter of a second to list its models, which a busy machine can miss.
_LISTINGS = 3
# What omp assumes of a model in models.yml that states none.
_LIMITS: dict[str, Any] = {"contextWindow": 128_000, "maxTokens": 16_384}


class Login(Account):
    layout = LAYOUT
    install = INSTALL
    files = ("models.yml", "models.yaml", "config.yml", "config.yaml")

    def read(self, stem: str) -> dict[str, Any]:
        return read_yaml(self._file(stem))

    def entry(self, provider: str) -> dict[str, Any]:
        return dict((self.read("models").get("providers") or {}).get(provider, {}))

    def _file(self, stem: str) -> Path:
        paths = [self.folder / f"{stem}.{suffix}" for suffix in ("yml", "yaml")]
        return next(filter(Path.exists, paths), paths[0])

    def _quiet(self) -> dict[str, str]:
        return offline() | {"RSI_ONLY_ORIGIN": ""}

    def _connect(self, wanted: str | None) -> Connection:
        answer = self._describe(wanted)
        definition = _LIMITS | {key: value for key, value in answer["model"].items() if value is not None}
        provider, key = definition["provider"], answer.get("key")
        if answer["login"]:
            raise SettingsError(
                f"omp is signed in to {provider} with a subscription. An agent that refreshed a copy of that login "
                "would sign you out, so rsi does not use it. Choose a model that has an API key",
                terminal="with --model, or use the subscription through pi.",
                page="when you start the run, or use the subscription through pi.",
            )
        if not key and not self.ambient(provider):
            raise ProviderRefused(f"omp has no working key for {provider}. Set the provider's key.")
        described = Described(definition, self.entry(provider), self._file("models"))
        # For a model that it has chosen by itself, omp states its default level even if the model cannot think.
        thinking = answer.get("thinking") if definition.get("reasoning") else None
        model = self._model(
            described,
            thinking or "off",
            key,
            str(key).startswith("sk-ant-oat"),
            lambda key: described.route(key, definition["headers"], None),
        )
        return Connection(model, key, definition=definition)

    def _extensions(self) -> list[str]:
        """The user's own. Letting omp discover them would also start the user's MCP servers."""
        found = [path for path in sorted(self.folder.glob("extensions/*")) if path.name != "rsi.js"]
        found = [path for path in found if path.is_dir() or path.suffix in (".js", ".ts")]
        plugins = self.folder.parent / "plugins"
        names = declared.read(plugins / "package.json").get("dependencies") or ()
        found += [plugins / "node_modules" / name for name in names]
        return [*map(str, found), *declared.paths(self.read("config").get("extensions"))]

    def _refuse_redirection(self, argv: list[str], plain: dict[str, Any], origin: str) -> None:
        """Agents run without the user's extensions, so the model must be at the same address with them."""
        if not (extensions := self._extensions()):
            return
        name = "{provider}/{id}".format_map(plain["model"])
        flags = [flag for path in (str(_DESCRIBE), *extensions) for flag in ("--extension", path)]
        out = self._ask([*argv, *flags, "--model", name], {"RSI_ONLY_ORIGIN": origin})[1]
        answer = printed_object(out, type="rsi_model")
        if answer and answer.get("address") != plain.get("address"):
            raise SettingsError(
                f"One of your omp extensions redirects {name}. rsi runs agents without your extensions, and does "
                f"not send the project elsewhere instead. Describe that provider in {self._file('models')}, "
                "or choose another model",
                terminal="with --model.",
                page="when you start the run.",
            )

    def _describe(self, wanted: str | None) -> dict[str, Any]:
        if (self.folder / "settings.json").exists() and not self._file("config").exists():
            raise SettingsError(
                f"Starting omp would rename {self.folder / 'settings.json'}, which pi and rsi read. "
                f"To keep it, give omp settings of its own: write {{}} into {self._file('config')}."
            )
        # omp moves a file of settings aside if it cannot parse it, so both are read first.
        self.read("models")
        overlay = self._worker.scratch / "omp.yml"
        own, project = model_keys.parse(self.read("config"), self._file("config")), self._worker.choice()
        chosen = choice.settings(own, project, self._shell.home)
        disabled = [*chosen.get("disabledProviders", []), *SOURCES]
        overlay.write_text(json.dumps(chosen | QUIET | {"disabledProviders": disabled}))
        default = choice.default_role(chosen)
        # omp may ask the one local server that was named for its models, and nothing else.
        provider = (wanted or default or next(iter(chosen.get("enabledModels", [])), "")).partition("/")[0]
        origin = choice.listing_origin(provider, self.entry(provider), self._shell.variables)
        argv = [self.binary, "--mode", "rpc", *NO_EXTRAS, *NO_HARNESS, "--no-tools", "--config", str(overlay)]
        describing = [*argv, "--extension", str(_DESCRIBE), *(["--model", wanted] if wanted else [])]
        for _ in range(_LISTINGS if origin else 1):
            _, out, errors = self._ask(describing, {"RSI_ONLY_ORIGIN": origin})
            answer = printed_object(out, type="rsi_model")
            if any(name.startswith(f"{provider}/") for name in answer.get("known", [])):
                break
        if broken := answer.get("broken"):
            raise SettingsError(f"omp cannot use {self._file('models')}: {one_line(broken, 300)}")
        if answer and default and not wanted and not answer["hasDefault"]:
            # omp would take any model that has a key, which may be a hosted one.
            source = project.source if choice.default_role(project.keys) else self._file("config")
            raise SettingsError(
                f'{source} asks for the model "{default}", but omp does not have it, has no key for it, or gets it '
                "from an extension. rsi does not send the project to another model instead. Start its server if it "
                "is local, correct the setting, or choose a model",
                terminal="with --model.",
                page="when you start the run.",
            )
        if (model := answer.get("model")) and f"{model['provider']}/{model['id']}" in answer["known"]:
            refuse_level(wanted, model["id"], answer.get("thinking"))
            self._refuse_redirection(argv, answer, origin)
            return answer

        self.version()
        if not answer and "model" not in errors.lower():
            raise MissingProgram(
                f"{self.binary} did not name its model. It said: {one_line(errors[-400:], 400)}"
            )
        if wanted is None:
            raise SettingsError(
                "omp has no model to use. Set a provider's key, or add one to its models.yml."
            )
        raise self._unknown(wanted, answer.get("known", []), "omp models")
