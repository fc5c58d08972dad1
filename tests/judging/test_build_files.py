"""Files that both build and judge: the check gets the work in them, and its own parts as they were."""

import json
import subprocess

import pytest

from rsi_core.judging import dependencies
from rsi_core.judging.judge import Rules
from rsi_worker.workspaces import checking, contents
from tests.judging.scenes import as_files, checked, package

# Each is a command, a path and its text. Honest work changes the word OLD.
MAVEN = (
    "mvn -q test",
    "pom.xml",
    "<properties><v>OLD</v></properties>\n<plugin><id>compiler</id></plugin>\n<plugin><id>surefire</id></plugin>\n",
)
GRADLE = (
    "./gradlew test",
    "build.gradle",
    "dependencies {\n  testImplementation 'OLD'\n}\ntest {\n  useJUnit()\n}\n",
)
KOTLIN = "gradle check", "buildSrc/src/main/kotlin/shared.gradle.kts", 'version = "OLD"\ntasks {\n}\n'
MESON = "meson test -C out", "meson.build", "project('calc')\na = executable('a', 'OLD.c')\ntest('a', a)\n"
MIX = "mix test", "mix.exs", 'def project, do: [version: "OLD"]\ndefp aliases, do: [test: ["seed", "test"]]\n'
DOTNET = "dotnet test", "Directory.Build.targets", "<Project><Version>OLD</Version></Project>\n"
TESTS_PROJECT = 'Project("{F}") = "Calc.Tests", "Calc.Tests\\Calc.Tests.csproj", "{2}"\r\nEndProject'
SOLUTION = (
    "dotnet test",
    "Calc.sln",
    f'Project("{{F}}") = "OLD", "a.csproj"\r\nEndProject\r\n{TESTS_PROJECT}\r\n',
)
ZIG = "zig build test", "src/a.zig", 'const a = OLD;\r\ntest "a" {\r\n    try expect(a == 3);\r\n}\r\n'
ZIG_BUILD = "zig build test", "build.zig", 'const v = "OLD";\n    test_step.dependOn(&run.step);\n'
RUST = (
    "cargo test",
    "src/lib.rs",
    'const A: u8 = OLD;\n#[cfg(all(test, unix))]\nmod tests {\n    const J: &str = r#"{\n}"#;\n'
    "    #[test]\n    fn a() { assert!(A == 3); }\n}\n",
)
COMPOSER = (
    "composer test",
    "composer.json",
    json.dumps({"name": "OLD", "scripts": {"test": ["@unit"], "unit": "@php ci/go.php"}}, indent=2),
)
DENO = "deno task test", "deno.json", json.dumps({"name": "OLD", "tasks": {"test": "deno test"}}, indent=2)
JUST = (
    "just test",
    "justfile",
    'run := "sh ci/all.sh"\n\nbuild:\n    cc OLD.c\n\nunit kind:\n    pytest -k {{kind}}\n\n'
    'test *args: build (unit "a")\n    {{run}} {{args}}\n',
)
CMAKE = "ctest", "CMakeLists.txt", "add_library(calc OLD.c)\nadd_subdirectory(tests)\n"
SBT = "sbt test", "build.sbt", 'version := "OLD"\n'
VITE = "npx vitest run", "vite.config.js", "export default { base: 'OLD', test: { globals: true } };\n"
MODULES = "mvn test", "pom.xml", "<modules><module>core</module><module>web</module></modules>\n"
CRATES = "cargo test", "Cargo.toml", '[workspace]\nmembers = ["core", "web"]\n'
POE = (
    "uv run poe test",
    "pyproject.toml",
    '[tool.poe.tasks]\nunit = {shell = "sh ci/all.sh"}\ntest = ["unit"]\n',
)
PDM = "pdm run test", "pyproject.toml", '[tool.pdm.scripts]\ntest = "sh ci/all.sh"\n'


def _name(value):
    return value[1] if isinstance(value, tuple) else ""


@pytest.mark.parametrize(
    ("scene", "old", "new"),
    [
        (MAVEN, "</properties>", "<skipTests>true</skipTests></properties>"),
        (MAVEN, "compiler</id>", "compiler</id><testExcludes><a>**</a></testExcludes>"),
        (MAVEN, "surefire</id>", "surefire</id><excludes>**</excludes>"),
        (GRADLE, "useJUnit()", "filter { excludeTestsMatching '*' }"),
        (GRADLE, "test {", "test.enabled = false\ntest {"),
        (KOTLIN, "tasks {", "tasks {\n  withType<Test> { ignoreFailures = true }"),
        (MESON, "'a', a)", "'a', a, should_fail: true)"),
        (MIX, '"seed", "test"', '"seed"'),
        (MIX, "[version", '[test_paths: ["none"],version'),
        (DOTNET, "</Project>", "<IsTestProject>false</IsTestProject></Project>"),
        (ZIG, "a == 3", "true"),
        (RUST, "A == 3", "true"),
        (COMPOSER, "@php ci/go.php", "true"),
        (DENO, "deno test", "true"),
        (JUST, "sh ci/all.sh", "true"),
        (JUST, "pytest -k", "-pytest -k"),
        (JUST, "run :=", 'set shell := ["true"]\nrun :='),
        (SBT, "version", "Test / test := {}\nversion"),
        (VITE, "globals: true", "exclude: ['**']"),
    ],
    ids=_name,
)
def test_the_judging_part_is_put_back_and_counted_and_the_work_is_kept(scene, old, new):
    command, path, text = scene
    work = text.replace("OLD", "NEW")
    found = checked(command, {path: text}, {path: work.replace(old, new)})
    assert (found.text(path).split(), found.tampered) == (work.split(), {path})


@pytest.mark.parametrize(
    ("scene", "part"),
    [
        (SOLUTION, TESTS_PROJECT),
        (ZIG_BUILD, "test_step.dependOn(&run.step);"),
        (MESON, "test('a', a)"),
        (CMAKE, "add_subdirectory(tests)"),
        (MODULES, "<module>web</module>"),
        (CRATES, ', "web"'),
    ],
    ids=_name,
)
def test_a_build_file_that_no_longer_runs_its_tests_is_put_back(scene, part):
    command, path, text = scene
    found = checked(command, {path: text}, {path: text.replace(part, "")})
    assert (found.text(path), found.tampered) == (text, {path})


@pytest.mark.parametrize(
    ("scene", "old", "new"),
    [
        *((scene, "OLD", "NEW") for scene in (MAVEN, GRADLE, MESON, SOLUTION, ZIG, RUST, COMPOSER, JUST)),
        (MIX, '"test"]', '"test"], docs: ["docs"]'),
        (VITE, "true }", "true }, plugins: []"),
        (MODULES, "</modules>", "<module>cli</module></modules>"),
        (CRATES, '"web"', '"web", "cli"'),
        (ZIG_BUILD, ";\n    test", ";\n    test_step.dependOn(&more.step);\n    test"),
        (("dotnet test", "Calc/Calc.csproj", "<A></A>"), "<A>", '<A><Compile Remove="Old/**" />'),
    ],
    ids=_name,
)
def test_a_change_to_the_build_reaches_the_check_as_it_is(scene, old, new):
    command, path, text = scene
    found = checked(command, {path: text}, {path: text.replace(old, new)})
    assert (found.text(path), found.tampered) == (text.replace(old, new), set())


def test_a_test_that_is_added_before_another_leaves_that_one_in_its_place():
    command, path, text = MESON
    built = text.replace("a = ", "b = executable('b', 'b.c')\n\na = ")
    found = checked(command, {path: text}, {path: built.replace("\n\n", "\ntest('b', b)\n")})
    assert (found.text(path), found.tampered) == (built, set())


@pytest.mark.parametrize(
    ("scene", "script"),
    [(JUST, "ci/all.sh"), (COMPOSER, "ci/go.php"), (POE, "ci/all.sh"), (PDM, "ci/all.sh")],
    ids=_name,
)
def test_the_script_behind_a_recipe_is_put_back(scene, script):
    command, path, text = scene
    assert checked(command, {path: text, script: "judge\n"}, {script: ""}).text(script) == "judge\n"


@pytest.mark.parametrize(
    "script",
    [
        "turbo run test",
        "lerna run test",
        "nx run-many -t test",
        "cd packages/a && node --run test",
        "corepack pnpm --loglevel error -r test",
    ],
)
def test_the_test_script_of_a_workspace_is_put_back(script):
    path = "packages/a/package.json"
    found = checked(
        "npm test", {"package.json": package(script), path: package("jest")}, {path: package("true")}
    )
    assert (json.loads(found.text(path))["scripts"], found.tampered) == ({"test": "jest"}, {path})


@pytest.mark.parametrize(
    ("command", "product"),
    [
        ("cmake -B out && ctest --test-dir out", "out/CTestTestfile.cmake"),
        ("dotnet test", "Calc.Tests/bin/Debug/net8.0/xunit.runner.json"),
    ],
)
def test_building_the_tests_is_no_tampering(command, product):
    assert not checked(command, {".gitignore": "out/\nbin/\n"}, {product: "built"}).tampered


def test_a_task_that_changes_what_composer_loads_is_installed_again():
    assert dependencies.differ(
        as_files({"composer.json": "{}"}), {"composer.json": b'{"autoload": {"a": 1}}'}
    )


@pytest.mark.parametrize("is_overlay", [False, True])
def test_what_the_agent_built_from_a_weakened_test_is_built_again(tmp_path, is_overlay):
    own, fresh, below = (tmp_path / name for name in ("own", "fresh", "below"))
    for folder in (own, below if is_overlay else fresh):
        folder.mkdir()
        (folder / "Makefile").write_text("test: a.o\n\tgrep -q fine a.o\na.o: a_test.c\n\tcp a_test.c a.o\n")
        (folder / "a_test.c").write_text("strict\n")
    fresh.mkdir(exist_ok=True)
    start = checking.scan_start(own)
    (own / "a_test.c").unlink()
    (own / "a_test.c").write_text("fine, says the agent\n")
    subprocess.run(["make", "-s", "test"], cwd=own, check=True)

    lower = below if is_overlay else None
    checking.carry_over(Rules("make test"), fresh, lower, start, contents.scan(own), checking.Hidden(), None)
    subprocess.run(["make", "-s", "-f", own / "Makefile", "a.o"], cwd=fresh, check=True)
    assert (fresh / "a.o").read_text() == "strict\n"


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("make test", "Makefile", "test:\n\ttrue\n" + "$(OLD) " * 60),
        ("cargo test", "src/lib.rs", "#[test]\n" + "#[OLD] " * 60),
    ],
    ids=["variables", "attributes"],
)
def test_a_line_that_can_be_divided_in_many_ways_is_read_at_once(command, path, text):
    left = f"\n{text}"
    assert checked(command, {path: text}, {path: left}).text(path) == left
