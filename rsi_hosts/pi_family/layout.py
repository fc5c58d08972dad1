"""The places that both hosts have for a project's harness."""

from rsi_core.harness.layout import Places

AGENT_FOLDER_VARIABLE = "PI_CODING_AGENT_DIR"
SHARED_SKILLS = ".agents/skills"
# pi-harness-rsi keeps a user's settings here, whichever the host.
USER_SETTINGS = (".config/pi/settings.json",)
TOOL_NAMES = ("read", "bash", "edit", "write", "grep", "find", "ls", "glob", "task")


def places(folder: str) -> Places:
    skills = (f"{folder}/skills", SHARED_SKILLS)
    return {
        "prompt": (f"{folder}/prompts/NAME.md",),
        "skill": tuple(f"{top}/NAME/SKILL.md" for top in skills),
        "script": tuple(f"{top}/NAME/scripts/FILE" for top in skills),
        "system": (f"{folder}/APPEND_SYSTEM.md", f"{folder}/SYSTEM.md"),
        "memory": (f"{folder}/memory/NAME.md",),
        "tool": (f"{folder}/tool-guides/NAME.md",),
        "middleware": (f"{folder}/extensions/FILE",),
        "settings": (f"{folder}/settings.json",),
    }
