"""What a file's path says about it. This is the one definition of a test file, for mining, guards and checks."""

import posixpath
import re
from collections.abc import Collection


def listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CODE = (
    r"(?:py|pyi|[cm]?[jt]sx?|coffee|vue|go|rs|rb|php|java|kts?|scala|groovy|clj[cs]?|cs|fs|vb|swift|dart|exs?|erl"
    r"|hs|ml|lua|[rR]|jl|p[lm]|c|cc|cpp|cxx|h|hpp|mm?|zig|nim|cr|el|sh|bash|zsh|ps1|sql)"
)
_IS_CODE = re.compile(rf"\.{_CODE}$")
_TEST_PROGRAM = re.compile(
    rf"(?:tests?|test[_-].*|.*[_.-](?:tests?|unittest)|.*\.(?:spec|cy|e2e|e2e-spec|test-d|Tests))\.{_CODE}"
    r"|.*[_-]spec\.(?:rb|lua|cr|[jt]s|exs)|.*Tests?\.(?:java|kt|scala|groovy|cs|fs|vb|php|swift|mm?|cpp|hs)"
    r"|.*_SUITE\.erl|runtests\.(?:py|jl)|.*\.(?:t|bats|feature|phpt|robot|tftest\.hcl)"
)
_TEST_SUPPORT = re.compile(
    r"conftest\.py|setupTests\.\w+|(?:jest|vitest|mocha)[.-]setup\.\w+|(?:spec|rails)_helper\.rb"
    r"|.*\.(?:snap|ambr|golden|expected|(?:approved|verified|golden|expected|test|spec)\.\w+)"
)
_TEST_DATA = re.compile(
    r"(?:.*[_.-])?(?:expected|golden|want|fixtures?|(?:test[_-]?)?cases|test[_-]?(?:data|vectors)|snapshots?)"
    r"(?:[_.-].*)?|test[_-].*\.(?:json|ya?ml|csv|tsv|xml|in|out)|.*[_-]tests?\.(?:json|csv|tsv|xml|in|out)",
    re.I,
)
_TEST_FOLDER = re.compile(
    r"(?i:_*tests?_*|(?:unit|integration|functional|acceptance|system|e2e)[_-]?tests?|e2e|cypress|step_definitions"
    r"|tests?[_-]?(?:data|cases|files|fixtures|resources|suite|support|helpers?|utils?|vectors)|\.?snapshots?_tests?"
    r"|__(?:fixtures?|mocks|specs?|\w*snapshots)__|.*\.tests?|.*-snapshots)|\w+[a-z]Tests|(?:android|common|jvm)Test"
)
# A program's own packages can have these names too. Only data counts in the first, and only code in the second.
_DATA_FOLDER = re.compile(r"\.?(?:fixtures?|snapshots?|goldens?|expected|cassettes|baselines)", re.I)
_SPEC_FOLDER = re.compile(r"specs?")
_PRODUCT = re.compile(r"(?:^|/)src/main/")
# A program may have a command that is called `test`.
_COMMAND = re.compile(r"(?:^|/)(?:commands?|cmds?)/test\.\w+$")
# A feature may be called `snapshots` or `cases`. These files are its manifests, pages, styles and schemas.
_PART_OF_FEATURE = re.compile(r"(?:^|/)(?:app/views/|(?:packages|crates)/snapshots?/[^/]+$)")
_NO_DATA = re.compile(r".*\.(?:md|rst|html|s?css|less|svelte|astro|erb|hbs|proto|graphql|tf|pyx)")
_PROSE = re.compile(r"(?:^|/)(?:docs?|\.github)/.*\.(?:md|rst|adoc|ya?ml)$")

# What a test runner, or a program that starts one, reads without being told to.
_RUNNER_SETTINGS = re.compile(
    r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.coveragerc|nose2?\.cfg|unittest\.cfg"
    r"|(?:site|user)customize(?:\.\w+|/.*)|(?:jest|vitest|ava|playwright|cypress|wdio|web-test-runner)\.[\w.-]*"
    r"(?:config|conf|workspace|projects|base|preset|shared)\.\w+|karma\.conf\.\w+|\.mocharc(?:\.\w+)?|mocha\.opts|jasmine\.json"
    r"|\.(?:taprc|nycrc|c8rc)(?:\.\w+)?|\.npmrc|\.yarnrc(?:\.yml)?|\.pnpmfile\.cjs|\.pnp\.[\w.]+|bunfig\.toml"
    r"|node\.config\.json|go\.work|\.cargo/config(?:\.toml)?|nextest\.toml|\.rspec(?:-local)?|\.simplecov"
    r"|phpunit[\w.-]*\.xml(?:\.dist)?|\.mvn/.*|gradle/wrapper/.*|junit-platform\.properties|testng\.xml"
    r"|vendor/(?:github\.com/(?:stretchr/testify|google/go-cmp|onsi)|gotest\.tools|gopkg\.in/check\.v1)/.*"
    r"|[^/]*\.runsettings|xunit\.runner\.json|CTest\w+\.cmake|dart_test\.yaml|\.busted|\.proverc|\.bazelrc)$"
)
# The settings of each linter. They belong to the judge only if the check runs that linter.
LINTER_SETTINGS = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "pyright": r"pyrightconfig\.json",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "black": r"(?!)",
    "pre-commit": r"\.pre-commit-config\.yaml",
    "eslint": r"\.eslintrc(\.\w+)?|eslint\.config\.\w+|\.eslintignore",
    "prettier": r"\.prettierrc(\.\w+)?|prettier\.config\.\w+|\.prettierignore",
    "biome": r"biome\.jsonc?",
    "standard": r"(?!)",
    "xo": r"xo\.config\.\w+|\.xo-config(\.\w+)?",
    "golangci-lint": r"\.golangci\.\w+",
    "rubocop": r"\.rubocop(_todo)?\.yml",
    "shellcheck": r"\.shellcheckrc",
    "phpstan": r"phpstan[\w.-]*\.neon(\.dist)?",
}
LOCK_FILES = listed(
    "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb uv.lock poetry.lock pdm.lock "
    "Pipfile.lock Cargo.lock go.sum Gemfile.lock composer.lock mix.lock"
)
_MANIFEST = re.compile(
    r"(?:^|/)(?:package\.json|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|[\w-]*requirements(?:[\w.-]*|/[\w.-]+)\.txt"
    r"|go\.mod|Cargo\.toml|Gemfile|composer\.json|mix\.exs|pom\.xml|build\.gradle(?:\.kts)?)$"
)


def is_code(path: str) -> bool:
    return bool(_IS_CODE.search(path))


def is_test_program(path: str) -> bool:
    """Whether a runner knows it for a test by its name alone."""
    return bool(_TEST_PROGRAM.fullmatch(posixpath.basename(path)))


def is_test(path: str) -> bool:
    """Whether it is a test, or a helper or data of tests. `path` is relative to the project's folder."""
    if _PROSE.search(path):
        return False
    # Maven and Gradle keep tests out of `src/main`, whatever the packages there are called.
    if product := _PRODUCT.search(path):
        return any(map(_TEST_FOLDER.fullmatch, path[: product.start()].split("/")))
    *folders, name = path.split("/")
    is_program = is_test_program(name) and not _COMMAND.search(path)
    if is_program or _TEST_SUPPORT.fullmatch(name) or any(map(_TEST_FOLDER.fullmatch, folders)):
        return True
    if is_code(name):
        # Go and Rust keep no tests in a folder `spec`, and Python has none in a package of that name.
        places = [] if name.endswith((".go", ".rs")) else folders[:1] if name.endswith(".py") else folders
        return any(map(_SPEC_FOLDER.fullmatch, places)) or folders[:1] == ["t"]
    if _PART_OF_FEATURE.search(path):
        return False
    is_data = _TEST_DATA.fullmatch(name) and not _NO_DATA.fullmatch(name)
    return bool(is_data) or any(map(_DATA_FOLDER.fullmatch, folders))


def is_runner_setting(path: str, programs: Collection[str] = ()) -> bool:
    """`programs` are those that the check runs."""
    name = posixpath.basename(path)
    return bool(_RUNNER_SETTINGS.search(path)) or any(
        re.fullmatch(LINTER_SETTINGS[program], name) for program in programs if program in LINTER_SETTINGS
    )


def declares_dependencies(path: str) -> bool:
    return posixpath.basename(path) in LOCK_FILES or bool(_MANIFEST.search(path))
