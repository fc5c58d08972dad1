from rsi_core.harness.layout import Layout

LAYOUT = Layout(
    host="toy",
    folder=".toy",
    rules_names=("TOY.md",),
    default_rules="TOY.md",
    places={"skill": (".toy/skills/NAME/SKILL.md",)},
    agent_folder=lambda variables: variables.get("TOY_HOME", "~/.toy"),
)
