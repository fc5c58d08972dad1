import pytest

from rsi_core.harness import skills
from rsi_core.harness.surface import File, Surface
from rsi_hosts.pi.layout import LAYOUT as PI


def skill(frontmatter):
    return File(data=f"---\n{frontmatter}\n---\nBody.\n".encode())


@pytest.mark.parametrize(
    ("frontmatter", "description"),
    [
        ("description: Use it.", "Use it."),
        ('description: "Use when: a"', "Use when: a"),
        ("description: >\n  Two\n  lines\nname: a", "Two lines"),
        ("description: Use it # a comment", "Use it"),
        ("description: no", "no"),
        ("description: 2024-13-01", "2024-13-01"),
        ("description: '12'", "12"),
        ("description:\tUse\tit.\t", "Use it."),
        ("description: Use when: a", None),
        ("description: `make` first", None),
        ("description: a\ndescription: b", None),
        ("description: a\nmetadata:\n  b: 1\n  b: 2", None),
        ("description: a\nmetadata:\n\tb: 1", None),
        ('description: "a\nb"', None),
        ("description: [a]", None),
        ("description: a\ntags: [b,\nc]", None),
        ("description: 1e3", None),
        ("description: true", None),
        ("description: ' '", None),
        ("description:", None),
        ("description: *missing", None),
        ("- description", None),
        ("", None),
        ("- " * 2000, None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_description_is_read_as_the_hosts_yaml_parser_reads_it(frontmatter, description):
    assert skills.description(skill(frontmatter)) == description


def test_a_bom_and_crlf_do_not_hide_the_frontmatter():
    assert skills.description(File(data=b"\xef\xbb\xbf---\r\ndescription: a\r\n---\r\n")) == "a"


@pytest.mark.parametrize("data", [b"", b"\n---\ndescription: a\n---\n", b"---\ndescription: a\n"])
def test_frontmatter_must_open_the_file_and_be_closed(data):
    assert skills.read(File(data=data)).error


def test_always_on_size_counts_the_rules_and_what_names_each_loaded_skill():
    files = {
        "AGENTS.md": File(data="规则\r\n".encode()),
        ".pi/skills/a/SKILL.md": skill("name: a\ndescription: four"),
        ".agents/skills/bb/SKILL.md": skill("description: four"),
        ".pi/skills/dropped/SKILL.md": skill("name: dropped"),
        ".pi/prompts/p.md": skill("description: on demand"),
    }
    assert skills.always_on_size(Surface(layout=PI, files=files)) == 3 + 5 + 6


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("Read .pi/skills/test/SKILL.md first.", True),
        ("Use /skill:test.", True),
        ("Load the **test** skill.", True),
        ("Load skill `test`.", True),
        ("Run `$test` first.", True),
        ("Run $test, then push.", True),
        ("Finish with /test.", True),
        ("Read skill://test.", True),
        ("Use the `lint`, `test` and `ship` skills.", True),
        ("Skills: `lint` and `test`.", True),
        ("## Skills\n\n- lint: style\n- test: before a push\n", True),
        ("## Skills\n### Daily\n| `test` | before a push |", True),
        ("## Skills\nNone.\n## Folders\n- `test`", False),
        ("Set $TEST or $test_dir, and see src/test, /test/data and /test.py.", False),
        ("Test it with `test`. Use a skill to test.", False),
        ("Load the unit-test skill, or .pi/skills/test-data/SKILL.md.", False),
    ],
)
def test_a_trigger_speaks_of_the_skill_as_a_skill(rules, expected):
    assert skills.has_trigger(rules, ".pi/skills/test/SKILL.md") is expected
