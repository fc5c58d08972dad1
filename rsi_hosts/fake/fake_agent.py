"""The fake agent: a script that reads a prompt and prints the events that pi would.

As a solver it changes nothing, and makes one tool error unless the rules mention the fake checklist. As an
editor it adds that mention. The scenario decides whether its replies are valid.
"""

import json
import re
import sys
import time
from pathlib import Path

CHECKLIST = "fake-checklist"
SKILL = f"""<write path="{{skills}}/{CHECKLIST}/SKILL.md">
---
name: {CHECKLIST}
description: "Written by rsi's fake agent. Use it before finishing."
---

List the folder before you open a file.
</write>"""
LESSON = (
    "<lesson><cue>{}</cue><text>A fake lesson: list the folder first.</text>"
    "<evidence>The fake agent made one error less.</evidence><confidence>0.5</confidence></lesson>"
)


def emit(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


def say(text: str, stop_reason: str) -> None:
    content = [{"type": "text", "text": text}]
    emit(
        "message_end",
        message={"role": "assistant", "content": content, "usage": {}, "stopReason": stop_reason},
    )


def use(tool: str, path: str, output: str, failed: bool = False) -> None:
    say("", "toolUse")
    emit("tool_execution_start", toolCallId=path, toolName=tool, args={"path": path})
    result = {"content": [{"type": "text", "text": output}]}
    emit("tool_execution_end", toolCallId=path, result=result, isError=failed)


def rules(folder: Path) -> str:
    paths = [*folder.glob("*.md"), *folder.glob(".*/*.md")]
    return "".join(path.read_text("utf-8", "replace") for path in paths if path.is_file())


def solve() -> str:
    if CHECKLIST not in rules(Path()):
        use("read", "NOTES.txt", "No such file: NOTES.txt", failed=True)
    use("ls", ".", "\n".join(sorted(path.name for path in Path().iterdir())))
    return "The fake agent looked around and changed nothing."


def edit(mission: str) -> str:
    kind = mission.partition("\n")[0].removeprefix("rsi mission: ")
    if kind == "select":
        attempts = re.findall(r"^### Probe (c\d+)\n(?:.*\n)*?Tools: \d+ calls?, (\d+)", mission, re.M)
        return f"<choice>{min(attempts, key=lambda attempt: attempt[1], default=['c0'])[0]}</choice>"
    if kind == "diagnose" or (kind == "evolve COST" and CHECKLIST in rules(Path("surface"))):
        return "<edits></edits>"
    if kind == "rewrite":
        return "<prompt>A fake prompt.</prompt>"
    if kind == "reflect":
        task = re.search(r"^## The task.*\n`+\n([^<\n]{1,150})", mission, re.M)
        return LESSON.format(task[1] if task else "any task")
    number = rules(Path("surface")).count("Fake rule") + 1
    # The mission's example of a reply says where this host keeps its rules and its skills.
    rules_file = re.findall(r'^<append path="(.+)">\n.*…$', mission, re.M)[-1]
    skills = re.findall(r"A skill is a folder in `(.+?)/`", mission)[-1]
    rule = f'<append path="{rules_file}">\nFake rule {number}: follow the {CHECKLIST}.\n</append>'
    skill, has_skill = SKILL.format(skills=skills), Path("surface", skills, CHECKLIST).exists()
    only_rule = has_skill or kind == "propose DOM" or kind.startswith("evolve")
    edits = rule if only_rule else skill if kind == "propose INV" else rule + skill
    return f"<edits>\n{edits}\n</edits>\n<notes>The fake agent opened a file that is not there.</notes>"


def main(scenario: str, seconds: str) -> None:
    prompt = sys.stdin.buffer.read().decode()
    time.sleep(float(seconds))
    first_try = "## Your previous reply was refused" not in prompt
    if not prompt.startswith("rsi mission: "):
        say(solve(), "stop")
    elif scenario == "always-invalid" or (scenario == "invalid-first" and first_try):
        say('<edits><write path="tests/fake.py">pass</write></edits>', "stop")
    else:
        say(edit(prompt), "stop")
    emit("agent_settled")


if __name__ == "__main__":
    main(*sys.argv[1:])
