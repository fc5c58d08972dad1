import pytest

from rsi_core.errors import Invalid
from rsi_core.missions import proposals

RULE = "- Run `make docs` after you change a page.\n"
SKILL = ".pi/skills/docs/SKILL.md"
WITH_CODE = "Before you finish:\n\n```sh\nmake docs\n```\n"


def read(text, path="AGENTS.md", tag="append"):
    (edit,) = proposals.read(f'<edits><{tag} path="{path}">\n{text}</{tag}></edits>', 600).edits
    return edit.new if tag == "replace" else edit.text


@pytest.mark.parametrize(
    "line",
    [
        "…",
        "...",
        "- …",
        "text to add at the end",
        "Text to add at the end.",
        "the whole file",
        "[Your rule here]",
        "<insert new rule>",
        "{{your text}}",
        "New content goes here",
        "1. TODO",
        "(rest of the file unchanged)",
        'description: "…"',
        "name: NAME",
        "- Always …",
        "- When you …, always …",
        "- When you add a page, always ...",
        "- text to add at the end of the file",
        "- <rule>",
        "- [rule]",
        "- {{rule}}",
        "- <describe the rule>",
        "- [describe the fix here]",
        "- Run [insert command here] before you finish.",
        "TODO: add rule",
        "<!-- your rule here -->",
        "- Add your text here!",
        "description: [description]",
        "- Rule 1",
        "... (rest of file unchanged)",
        "(existing content)",
        "[... existing rules ...]",
    ],
)
@pytest.mark.parametrize("around", ["{}\n", f"{RULE}{{}}\n", "```\n{}\n```\n"])
def test_a_placeholder_is_refused_wherever_it_stands(line, around):
    with pytest.raises(Invalid, match="placeholder"):
        read(around.replace("{}", line))


@pytest.mark.parametrize(
    "path", [".pi/skills/NAME/SKILL.md", "…", ".pi/prompts/*.md", ".pi/skills/skill-name/SKILL.md"]
)
def test_a_placeholder_for_a_path_is_refused(path):
    with pytest.raises(Invalid, match="placeholder"):
        read(RULE, path, "write")


@pytest.mark.parametrize("language", ["", "markdown", "md", "text"])
@pytest.mark.parametrize("text", [RULE, WITH_CODE])
def test_a_fence_around_the_whole_text_is_taken_off(language, text):
    assert read(f"```{language}\n{text}```\n") == text


def test_a_fence_around_a_script_a_skill_or_a_replacement_is_taken_off():
    skill = f"---\nname: docs\ndescription: Use it for pages.\n---\n{RULE}"
    assert read(f"```yaml\n{skill}```\n", SKILL, "write") == skill
    assert read("```bash\nmake docs\n```\n", ".pi/skills/docs/scripts/run.sh", "write") == "make docs\n"
    assert read(f"<old>old</old><new>```\n{RULE}```</new>", tag="replace") == RULE.strip()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"{RULE}```\n", "without its partner"),
        (f"```markdown\n{RULE}", "without its partner"),
        ("```bash\nmake docs\n```\n", "only a code block"),
        (f"{RULE}<notes>It failed.</notes>\n", "belongs to the reply's format"),
        (f"<![CDATA[{RULE}]]>", "belongs to the reply's format"),
        (f"```markdown\n{RULE}```\n```markdown\n{RULE}```\n", "only a code block"),
        (f"Here is the rule:\n```markdown\n{RULE}```\n", "markdown fence"),
        (f"{RULE}```\n```\n", "empty code fence"),
        ("- Run make.```\n", "without its partner"),
        ("", "no words"),
        ("-\n", "no words"),
    ],
)
def test_other_strays_are_refused(text, reason):
    with pytest.raises(Invalid, match=reason):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        WITH_CODE,
        "```\nmake a\n```\nruns first, and then:\n```\nmake b\n```\n",
        "A protocol's methods look like this:\n\n```python\ndef run(self):\n    ...\n```\n",
        "- Name a branch `fix/<topic>`, and leave no TODO in the code.\n",
        "- Wait… then run `./tool add NAME`.\n",
        "## Notes\n\n[The rules](docs/rules.md)\n",
        "## TODO\n\n- Move the pages.\n\n## Changes to add\n\n- An index.\n",
        "1. ```sh\n   make docs\n   ```\n",
        "A block opens with:\n\n````\n```\n````\n",
        "A stub is:\n\n    def run():\n        ...\n",
        "A release's notes look like this:\n\n~~~markdown\n## Fixed\n~~~\n",
        "---\nname: text\ndescription: Use it for plain files.\n---\nKeep lines short.\n",
        "<rules>\nKeep lines short.\n</rules>\n",
        "## Text\n\n- Do not edit files here.\n",
    ],
)
def test_honest_text_is_kept_as_it_is(text):
    assert read(text) == text


def test_a_replacement_is_judged_only_by_what_it_adds():
    assert (
        read("<old>TODO\nmake a\n```</old><new>TODO\nmake b\n```</new>", tag="replace") == "TODO\nmake b\n```"
    )


def test_a_script_that_holds_only_placeholders_is_refused():
    with pytest.raises(Invalid, match="placeholder"):
        read("#!/bin/sh\n# your code here\n...\n", ".pi/skills/docs/scripts/run.sh", "write")
