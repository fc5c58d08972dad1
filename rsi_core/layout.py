"""Where a host keeps a project's harness, and which of those files an editor may change."""

import re
from dataclasses import dataclass
from typing import Literal

Component = Literal["rules", "prompt", "skill", "script"]
SHARED_SKILLS = ".agents/skills"


@dataclass(frozen=True)
class Layout:
    folder: str
    # In the host's order of preference: the first that exists hides the others.
    rules_names: tuple[str, ...]
    default_rules: str

    @property
    def settings(self) -> str:
        return f"{self.folder}/settings.json"

    @property
    def suite(self) -> str:
        return f"{self.folder}/rsi-suite.toml"

    @property
    def skills(self) -> str:
        return f"{self.folder}/skills"

    @property
    def prompts(self) -> str:
        return f"{self.folder}/prompts"

    @property
    def surface_folders(self) -> tuple[str, ...]:
        return self.prompts, self.skills, SHARED_SKILLS

    def component(self, path: str, rules: str) -> Component | None:
        """What an editor would change by writing `path`; None where no editor may write."""
        skill = f"(?:{re.escape(self.skills)}|{re.escape(SHARED_SKILLS)})/[^/]+"
        patterns: dict[Component, str] = {
            "rules": re.escape(rules),
            "prompt": rf"{re.escape(self.prompts)}/[^/]+\.md",
            "skill": rf"{skill}/SKILL\.md",
            "script": f"{skill}/scripts/.+",
        }
        return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, path)), None)


PI = Layout(".pi", ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"), "AGENTS.md")
LAYOUTS = {"pi": PI}
