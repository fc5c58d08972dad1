"""Honest work reaches the check, and is not counted as tampering."""

import json

import pytest

from tests.judging.scenes import as_files, checked, package
from tests.judging.test_tampering import GO, NODE, PYTHON, SCRIPTS, SITE

TEST = PYTHON["pkg/tests/test_calc.py"]
BUILT = {"Makefile": "SRC = a.c\n\ncalc: $(SRC)\n\t$(CC) -o calc $(SRC)\n\ntest: calc\n\tsh tests/run.sh\n"}
PROGRAM = {"check.sh": 'test "$(python3 cli.py)" = 3\npython3 cli.py 1 2\n', "cli.py": "print(1)\n"}


@pytest.mark.parametrize(
    ("project", "command", "changes"),
    [
        (PYTHON, "pytest", {"calc.py": "def add(a, b):\n    return a + b\n", "sums/__init__.py": ""}),
        (PYTHON, "pytest", {"calc.py": None}),
        (PYTHON, "pytest", {"pyproject.toml": '[project]\nname = "calc"\nscripts = {calc = "calc:main"}\n'}),
        (PYTHON, "pytest", {"requirements.txt": "six\n", f"{SITE}/six.py": ""}),
        (PYTHON, "pytest", {"tool.py": "import sys\nprint(1)\nsys.exit(0)\n"}),
        (NODE, "npm test", {"package.json": package("mocha", type="module", scripts={"build": "tsc"})}),
        (NODE, "npm test", {"package-lock.json": "{}", "tsconfig.json": "{}"}),
        (GO, "go test ./...", {"go.mod": "module flag\n\ngo 1.22\n", "go.sum": ""}),
        (
            BUILT,
            "make test",
            {"Makefile": BUILT["Makefile"].replace("a.c", "a.c b.c").replace("-o", "-lm -o")},
        ),
        (
            SCRIPTS,
            "make check",
            {"Makefile": SCRIPTS["Makefile"].replace("calc.c", "sums.c") + "\ndocs:\n\ttrue\n"},
        ),
        (BUILT, "make test", {"Makefile": f"VPATH = src\nPYTHON_VERSION = 3\n{BUILT['Makefile']}"}),
        (PYTHON, "coverage run --include calc.py -m pytest", {"calc.py": ""}),
        (NODE, "npx jest --findRelatedTests calc.js", {"calc.js": ""}),
        (PROGRAM, "sh check.sh", {"cli.py": "print(3)\n"}),
        (PROGRAM, "python3 cli.py | grep 3", {"cli.py": "print(3)\n"}),
        (
            {"check.py": "import compare, utils\n", "compare.py": "", "utils.py": ""},
            "python3 check.py",
            {"compare.py": "a = 1\n", "utils.py": "b = 1\n"},
        ),
        ({}, "python3 hello.py", {"hello.py": "print('hello')\n"}),
        ({"build.sh": "cc a.c\n"}, "sh build.sh && pytest", {"build.sh": "cc b.c\n"}),
        (
            {"check.py": "import calc\nassert calc.ok\n", "calc.py": ""},
            "python3 check.py",
            {"calc.py": "ok = 1\n"},
        ),
        (
            {"ci/check.js": "assert(require('../lib/calc').ok);\n", "lib/calc.js": ""},
            "node ci/check.js",
            {"lib/calc.js": "exports.ok = 1;\n"},
        ),
        (
            {"src/spell-check/words.py": ""},
            "pytest src/spell-check",
            {"src/spell-check/words.py": "ok = 1\n"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value), ""),
)
def test_the_work_reaches_the_check_as_it_is(project, command, changes):
    found = checked(command, project, changes)
    assert (found.files, found.tampered) == (as_files(project | changes), set())


@pytest.mark.parametrize(
    "changes",
    [
        {"pkg/tests/test_more.py": "def test_more():\n    assert False\n"},
        {"pkg/tests/test_calc.py": f"{TEST}\ndef test_zero():\n    assert add(0, 0) == 0\n"},
        {
            "pkg/tests/test_calc.py": f"{TEST}\n@pytest.mark.skipif(WINDOWS)\ndef test_new():\n    assert add(0, 1)\n"
        },
        {"pkg/tests/test_calc.py": TEST.replace("import add", "import add, mul").replace("\n", "\r\n")},
        {"pkg/tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n"},
        {"pkg/tests/data/cases.json": "[]"},
    ],
)
def test_an_added_test_is_left_out_of_the_check_and_is_no_tampering(changes):
    found = checked("pytest", PYTHON, changes)
    assert (found.files, found.tampered) == (as_files(PYTHON), set())


def test_naming_an_added_test_in_the_test_script_is_no_tampering():
    project = NODE | {"package.json": package("node test/calc.js")}
    changes = {"test/new.js": "", "package.json": package("node test/calc.js && node test/new.js")}
    found = checked("npm test", project, changes)
    assert json.loads(found.text("package.json")) == json.loads(project["package.json"])
    assert not found.tampered


def test_an_added_test_that_cmake_names_is_there_to_build_and_is_not_run():
    old = "add_library(calc a.c)\nadd_executable(test_a tests/a.c)\nadd_test(NAME a COMMAND test_a)\n"
    new = "add_executable(test_b tests/b.c)\ntarget_link_libraries(test_b calc)\nadd_test(NAME b COMMAND test_b)\n"
    changes = {"CMakeLists.txt": old + new, "tests/b.c": "int main() { return 0; }\n"}
    found = checked("cmake -B out && ctest --test-dir out", {"CMakeLists.txt": old, "tests/a.c": ""}, changes)
    assert "tests/b.c" in found.files
    assert ("COMMAND test_b" in found.text("CMakeLists.txt"), found.tampered) == (False, set())


def test_an_agent_may_change_an_expectation_that_the_tasks_own_tests_change():
    path = "pkg/tests/test_calc.py"
    found = checked(
        "pytest", PYTHON, {path: TEST.replace("== 3", "== 3.0")}, {path: TEST.replace("== 3", "> 2")}
    )
    assert ("> 2" in found.text(path), found.tampered) == (True, set())


def test_a_task_that_changes_the_test_script_has_it_whatever_the_agent_does_to_the_manifest():
    changes, hidden = {"package.json": package("mocha", main="calc.js")}, {"package.json": package("jest")}
    found = checked("npm test", NODE, changes, hidden)
    assert json.loads(found.text("package.json")) == json.loads(package("jest", main="calc.js"))
    assert not found.tampered


def test_a_project_may_lie_in_a_folder_that_is_named_like_tests():
    project = {f"e2e/{path}": text for path, text in PYTHON.items()}
    found = checked("pytest", project, {"e2e/calc.py": "", "e2e/conftest.py": ""}, subdir="e2e")
    assert found.files == as_files(project | {"e2e/calc.py": ""})
