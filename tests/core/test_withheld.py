"""Which of a project's files editors do not get."""

import pytest

from rsi_cli.history.writing import export
from rsi_core.history.records import History
from rsi_core.trials.withheld import checks_of_default_suites, withheld
from rsi_core.wire.requests import HiddenChecks

SUITE = '[[task]]\nid = "a"\nprompt = "p"\ncheck = "true"\ncheck_files = [\n  "/checks/", # it\'s hidden\n]\n'


def hidden(root, files, subdir="", known=(), include=()):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
    paths = [str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()]
    return withheld(root, paths, subdir, known, include)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("eval/tasks.toml", SUITE),
        ("eval/tasks", "\ufeff" + SUITE.replace("\n", "\r\n")),
        ("tasks.txt", SUITE.replace("task", "TASK").replace("check", "Check").replace("/Checks", "/checks")),
        ("inline.toml", 'task = [{id = "a", prompt = "p", check = "true", check_files = ["checks/*"]}]'),
        ("broken.toml", f"oops\n{SUITE}"),
        ("pattern.toml", SUITE.replace('"/checks/",', '"[z-a]", "/checks/", 5,')),
        ("tasks.toml.bak", f"# Old\n{SUITE}oops"),
    ],
)
def test_a_suite_and_its_checks_are_withheld_whatever_its_name_and_form(tmp_path, name, text):
    assert hidden(tmp_path, {name: text, "checks/a.py": "", "src/a.py": ""}) == {name, "checks/a.py"}


def test_files_that_only_resemble_a_suite_stay(tmp_path):
    files = {
        "README.md": f"An example:\n```toml\n{SUITE}```",
        "pixi.toml": '[tasks]\nprompt = "x"\ncheck = "ruff"',
        "task.py": 'prompt = "x"\ncheck = run(task)',
        "checks/a.py": "",
        "broken.zip": "no archive",
    }
    assert hidden(tmp_path, files) == set()


def test_the_checks_of_a_default_suite_are_relative_to_its_own_project(tmp_path):
    files = {"a/.pi/rsi-suite.toml": SUITE, "a/checks/x": "", "b/checks/x": ""}
    hidden(tmp_path, files)
    known = checks_of_default_suites(tmp_path, [*files, "b/.pi/rsi-suite.toml"])
    (tmp_path / "a/.pi/rsi-suite.toml").unlink()
    assert hidden(tmp_path, {}, "b", known) == {"a/checks/x"}


def test_a_custom_suite_of_a_monorepo_hides_the_checks_of_the_project_at_hand(tmp_path):
    files = {"suites/a.toml": SUITE, "a/checks/x": "", "b/checks/x": ""}
    assert hidden(tmp_path, files, "a") == {"suites/a.toml", "a/checks/x"}


def test_one_task_cannot_expose_the_check_of_another_and_a_link_takes_its_target_along(tmp_path):
    (tmp_path / "link.py").symlink_to("real.py")
    known = [HiddenChecks(folder="", patterns=each) for each in (["a.py", "link.py"], ["b.*", "!a.py"])]
    assert hidden(tmp_path, {"a.py": "", "real.py": ""}, known=known) == {"a.py", "link.py", "real.py"}


def test_env_files_are_withheld_unless_they_are_examples_that_git_tracks(tmp_path):
    files = dict.fromkeys([".env", "app/.env.local", ".env.example", ".env.sample"], "")
    assert hidden(tmp_path, files, include=[".env.sample"]) == files.keys() - {".env.example"}


@pytest.mark.parametrize("name", ["docs/past", "past.tar.gz", "past.zip", "."])
def test_an_exported_history_is_withheld(tmp_path, name):
    export(History(), tmp_path / name)
    exported = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
    found = hidden(tmp_path, {"docs/a.md": ""})
    assert exported - {".gitattributes"} <= found <= exported
