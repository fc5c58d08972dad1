"""A run's settings: their types and defaults, and how layers of them combine."""

import difflib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from rsi_core.errors import SettingsError
from rsi_core.harness.layout import DEFAULT_COMPONENTS, Component, HostName, Layout
from rsi_core.limits import MAX_CAP, MAX_K
from rsi_core.record import Record
from rsi_core.settings import places
from rsi_core.settings.requirement import Requirement, aim_for, required_by
from rsi_core.text import globs

MODEL_KEYS = ["solverModel", "editorModel"]
READ_ONLY_TOOLS = ["read", "grep", "find", "ls"]
TOOLS = ["read", "bash", "edit", "write", "grep", "find", "ls"]
FORBIDDEN_GLOBS = [
    "tests/**",
    "**/*.test.ts",
    ".github/**",
    "package.json",
    "*.lock",
    "*.lockb",
    "package-lock.json",
    "pnpm-lock.yaml",
    "go.sum",
]
# The names that pi-harness-rsi gives these budgets. Its UNUSED_BUDGET is accepted and ignored.
BUDGET_ALIASES = {
    "skillBodyWarn": "skillBody",
    "proposeMission": "propose",
    "composeMission": "compose",
    "selectMission": "select",
    "reflectMission": "reflect",
}
UNUSED_BUDGET = "deliverableExcerpt"
# How many steps a run has at once without `maxParallel`, unless it uses the free slots.
USUAL_WIDTH = 2
_CLEARER_MESSAGES = {
    "model_type": "should be an object",
    "string_pattern_mismatch": "should hold no NUL character",
}


def _split_commas(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _blank_is_unset(value: Any) -> Any:
    return value.strip() or None if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    """JSON has one kind of number, so 2.0 is 2."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


@lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...]) -> globs.Spec:
    globs.check(patterns)
    return globs.spec(patterns)


def _globs(patterns: list[str]) -> list[str]:
    _compiled(tuple(patterns))
    return patterns


Names = Annotated[list[str], BeforeValidator(_split_commas)]
Globs = Annotated[list[str], AfterValidator(_globs)]
Text = Annotated[Annotated[str, Field(pattern=r"^[^\x00]*$")] | None, BeforeValidator(_blank_is_unset)]
Count = Annotated[int, Field(gt=0, lt=2**31), BeforeValidator(_whole)]
Cap = Annotated[float, Field(gt=0, le=MAX_CAP, allow_inf_nan=False)]
Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


# What the loop's editors can be given beyond their default surface. No model is given middleware.
Granted = Annotated[
    Literal["system", "rule", "memory", "tool", "subagent", "import"], BeforeValidator(_lower)
]


class _Section(Record):
    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="forbid", strict=True)


class Budgets(_Section):
    """Sizes in characters. The defaults are the `small` profile."""

    agents_md: Count = 6_000
    digest: Count = 6_000
    propose: Count = 16_000
    compose: Count = 24_000
    select: Count = 16_000
    reflect: Count = 8_000
    diagnose: Count = 24_000
    notes: Count = 600
    skill_description: Count = 300
    skill_body: Count = 4_000


class Settings(_Section):
    # `rsi_hosts.choice` reads it. The host that a run is on may be another, and is stored with the run.
    host: Annotated[Text, BeforeValidator(_lower)] = None
    profile: Annotated[Literal["small", "large"], BeforeValidator(_lower)] = "small"
    k: Annotated[int, Field(ge=1, le=MAX_K), BeforeValidator(_whole)] = 1
    mode: Annotated[Literal["parallel", "sequential"], BeforeValidator(_lower)] = "parallel"
    solver_model: Text = None
    editor_model: Text = None
    thinking: Annotated[Thinking | None, BeforeValidator(_lower)] = None
    tools: Names = TOOLS
    editor_tools: Names = READ_ONLY_TOOLS
    verifier: Text = None
    setup: Text = None
    setup_secrets: list[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]] = []
    components: Annotated[list[Granted], BeforeValidator(_split_commas)] = []
    forbidden_globs: Globs = FORBIDDEN_GLOBS
    worktree_root: Text = None
    confirm_adopt: bool = True
    require_clean: bool = True
    require_better: bool = False
    require_trial: Annotated[Requirement | None, BeforeValidator(_lower)] = None
    max_usd: Cap = 2.0
    max_run_minutes: Cap = 60.0
    # A plan reads `Board.width`, not this.
    max_parallel: Count | None = None
    stage_timeout_ms: Count = 600_000
    keep_runs: Count = 20
    budgets: Budgets = Budgets()
    library_dir: str = places.OLD_LIBRARY
    network: bool = False
    include: Globs = []
    # The hosts that the project's team uses.
    hosts: Annotated[list[Annotated[str, BeforeValidator(_lower)]], BeforeValidator(_split_commas)] = []

    @property
    def fixed_width(self) -> int:
        """How many steps a run has at once if it does not use the free slots."""
        return self.max_parallel or USUAL_WIDTH

    @property
    def trial_aim(self) -> Requirement | None:
        return aim_for(*required_by(self))

    @property
    def editable(self) -> tuple[Component, ...]:
        return (*DEFAULT_COMPONENTS, *self.components)

    @property
    def libraries(self) -> set[str]:
        """The folders that may hold the project's export."""
        return {self.library_dir, places.LIBRARY, places.OLD_LIBRARY}

    @property
    def forbidden(self) -> globs.Spec:
        return _compiled(tuple(self.forbidden_globs))


class Layer(Record):
    """What one file, variable or flag sets."""

    source: str
    values: dict[str, Any]
    # The host in whose own file it lies, if any.
    host: HostName | None = None

    def on(self, layout: Layout) -> "Layer":
        """A host's file names models as that host does, which means nothing to one that has no such files."""
        if self.host is None or layout.holds_rsi_files:
            return self
        kept = {key: value for key, value in self.values.items() if key not in MODEL_KEYS}
        return self.model_copy(update={"values": kept})


class Resolved(Record):
    settings: Settings
    # The source of each key that is not at its default.
    sources: dict[str, str]
    notes: list[str]
    # For a stranger's repository: the keys that would differ if it were trusted.
    overruled: list[str] = []

    def override(self, layers: Sequence[Layer]) -> "Resolved":
        combined = resolve([Layer(source="the run", values=self.settings.model_dump()), *layers])
        sources = self.sources | resolve(layers).sources
        return self.model_copy(update={"settings": combined.settings, "sources": sources})


def combined(layers: Iterable[Layer]) -> tuple[dict[str, Any], dict[str, str]]:
    """The keys that the layers set, and the source of each. The last layer wins, for each budget by itself."""
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for layer in layers:
        stated = stated_in(layer)
        if "budgets" in stated:
            stated["budgets"] = values.get("budgets", {}) | stated["budgets"]
        values |= stated
        sources |= dict.fromkeys(stated, layer.source)
    return values, sources


def resolve(layers: Iterable[Layer]) -> Resolved:
    """Combine layers, of which the last wins. Each must be valid alone, so that an error names its source."""
    values, sources = combined(layers)
    budgets = values.get("budgets", {})
    sources.pop("budgets", None)
    scale = 2 if values.get("profile") == "large" else 1
    values["budgets"] = {key: size * scale for key, size in Budgets().model_dump().items()} | budgets

    notes = []
    if values.get("worktreeRoot"):
        notes.append("worktreeRoot is not used: workers choose where their workspaces go")
    if unknown := [name for name in values.get("tools", []) if name not in TOOLS]:
        notes.append(f"tools names {', '.join(unknown)}, which the agent has only if an extension adds it")
    if writing := [name for name in values.get("editorTools", []) if name not in READ_ONLY_TOOLS]:
        notes.append(f"editors are read-only, so they do not get {', '.join(writing)} from editorTools")
        values["editorTools"] = [name for name in values["editorTools"] if name in READ_ONLY_TOOLS]
    return Resolved(settings=Settings.model_validate(values), sources=sources, notes=notes)


def stated_in(layer: Layer) -> dict[str, Any]:
    """The keys that a layer sets, with their checked values. An empty list sets nothing."""
    stated = _validate(layer).model_dump(exclude_unset=True)
    return {key: value for key, value in stated.items() if value != []}


def _validate(layer: Layer) -> Settings:
    values = dict(layer.values)
    if isinstance(budgets := values.get("budgets"), dict):
        values["budgets"] = {
            BUDGET_ALIASES.get(key, key): size for key, size in budgets.items() if key != UNUSED_BUDGET
        }
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = [
            _explain(item["loc"], item["type"], item["msg"], item["input"]) for item in error.errors()
        ]
        raise SettingsError(f"{layer.source}: {'; '.join(problems)}") from None


def _explain(where: Sequence[int | str], kind: str, message: str, given: object) -> str:
    key = ".".join(map(str, where))
    if kind == "extra_forbidden":
        section = Budgets() if len(where) > 1 else Settings()
        valid = {name.lower(): name for name in section.model_dump()}
        nearest = difflib.get_close_matches(str(where[-1]).lower(), valid, n=1, cutoff=0)[0]
        return f'unknown setting "{key}". The nearest valid one is "{valid[nearest]}"'
    message = _CLEARER_MESSAGES.get(kind, message)
    return f'"{key}" {message.removeprefix("Input ")}, not {given!r:.80}'
