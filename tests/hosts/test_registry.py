"""The registry, and that no other package knows a host by its name."""

import ast
import re
from pathlib import Path

import pytest

import rsi_hosts
from rsi_core.errors import UsageError
from rsi_core.harness.surface import File, Surface

TOP = Path(rsi_hosts.__file__).parents[1]
# Names from pi-harness-rsi that users type or have stored, and that mean the same on every host, and the name of
# a rules file as people write it in a prompt.
KEPT = re.compile(r"pi-harness-rsi|\.pi/harness/library|claude\)\\\.md")


def mentions(source):
    """The lines on which code, as opposed to a docstring or a comment, names a host or a host's folder."""
    name = re.compile(rf"(?<![A-Za-z0-9])({'|'.join(rsi_hosts.HOSTS)})(?![A-Za-z0-9])")
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return sorted(
        node.lineno
        for node in nodes
        for field in ("value", "id", "attr", "name", "arg")
        if isinstance(text := getattr(node, field, None), str)
        and node not in docstrings
        and name.search(KEPT.sub("", text))
    )


def test_no_source_outside_the_hosts_package_names_a_host():
    files = [file for file in TOP.glob("rsi_*/**/*.py") if not file.is_relative_to(TOP / "rsi_hosts")]

    assert len(files) > 100
    assert [f"{file.relative_to(TOP)}:{line}" for file in files for line in mentions(file.read_text())] == []


def test_the_search_for_names_finds_a_branch_a_path_and_an_identifier():
    source = '"""About pi."""\nif host == "omp": pass\npath = f".pi/{name}"\ndef omp_store(api): "pipe"\n'

    assert mentions(source) == [2, 3, 4]


def test_an_unknown_host_is_an_error_that_lists_the_known_ones():
    for name in ("opencode", "", "fake"):
        with pytest.raises(UsageError, match=f"There is no host '{name}'. The hosts are: pi, omp"):
            rsi_hosts.get(name)


def test_a_stored_surface_that_names_no_host_is_of_pi():
    assert rsi_hosts.parse_surface(b'{"files": {}}').host == "pi"


@pytest.mark.parametrize("name", rsi_hosts.HOSTS)
def test_a_surface_is_stored_with_the_name_of_its_host(name):
    surface = Surface(layout=rsi_hosts.layout_of(name), files={"AGENTS.md": File(data=b"\xff")})

    stored = surface.model_dump_json()

    assert stored.startswith(f'{{"host":"{name}","rules":')
    assert rsi_hosts.parse_surface(stored.encode()) == surface
