"""How oh-my-pi is kept from calls and programs of its own."""

from pathlib import Path

NO_EXTRAS = ["--no-session", "--no-title", "--no-lsp"]
OFFLINE = Path(__file__).with_name("offline.js")
# Laid over the user's settings and the project's. Each would start a program, or make a call, that no task asked for.
QUIET = {
    "startup": {"checkUpdate": False},
    "marketplace": {"autoUpdate": "off"},
    "dev": {"autoqa": False},
    "mcp": {"enableProjectConfig": False},
    "advisor": {"enabled": False},
    "prewalk": {"enabled": False},
    "memory": {"backend": "off"},
    "autolearn": {"enabled": False},
}


def offline() -> dict[str, str]:
    escaped = str(OFFLINE).replace("\\", "\\\\").replace(" ", "\\ ")
    return {"BUN_OPTIONS": f"--preload={escaped}", "AWS_EC2_METADATA_DISABLED": "true"}
