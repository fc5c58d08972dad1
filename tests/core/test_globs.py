"""Patterns from a repository. A match that backtracks would not end within the suite's time limit."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from rsi_core.harness.layout import Loadable
from rsi_core.text import globs
from rsi_hosts.claude.layout import LAYOUT as CLAUDE

PIECES = ["a", "b", "*", "*", "?", "/", "/", "/**/", "**", "[ab]", "[*]", r"\*", "."]
PATTERNS = st.builds(
    str.__add__, st.sampled_from(["", "!"]), st.lists(st.sampled_from(PIECES), min_size=1).map("".join)
)
PATHS = st.lists(st.text("aab*", min_size=1, max_size=3), min_size=1, max_size=5).map("/".join)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(PATTERNS.map(lambda pattern: pattern[:14].rstrip("\\")).filter("!".__ne__), max_size=3),
    st.lists(PATHS, min_size=5, max_size=10),
)
def test_patterns_mean_what_they_do_to_pathspec(lines, paths):
    own, theirs = globs.spec(lines), GitIgnoreSpec.from_lines(lines)

    assert list(map(own.check_file, paths)) == list(map(theirs.check_file, paths))


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("*a" * 40 + "b", "a" * 200),
        ("*" * 40 + "b", "a" * 200),
        ("*[!b]" * 40 + "b", "a/" + "a" * 200),
        ("a/**/" * 40 + "b", "a/" * 200),
        ("**/*a*/" * 40 + "b", "aaa/" * 200),
        ("*a*/" * 40 + "b", "aaa/" * 40),
    ],
    ids=range(6),
)
def test_many_wildcards_match_at_once(pattern, path):
    spec = globs.spec([pattern])

    assert [spec.match_file(path + last) for last in "bc"] == [True, False]


def test_many_wildcards_in_a_hosts_setting_match_at_once():
    values = {"claudeMdExcludes": ["**/a/" * 20 + "b.md"]}
    files = [Loadable("rule", path, "", path) for path in ("a/" * 60 + "b.md", "a/" * 60 + "c.md")]

    assert [CLAUDE.excluded_by(values, file) for file in files] == ["claudeMdExcludes", None]


def test_a_folders_name_may_hold_a_line_break():
    assert globs.spec(["*.py"]).match_file("a\nb/c.py")


@pytest.mark.parametrize("line", ["[z-a]", "a\\", "!"])
def test_an_invalid_line_matches_nothing_and_spoils_no_other(line):
    spec = globs.spec(["gen/", line])

    assert [spec.match_file(path) for path in ("gen/a", "a")] == [True, False]
    with pytest.raises(ValueError, match="Invalid git pattern"):
        globs.check([line])
