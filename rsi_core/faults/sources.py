"""Which files are a project's own program, written by hand. Only those get faults."""

import re

from rsi_core.faults.languages import language_of
from rsi_core.judging import names

MAX_BYTES = 512 * 1024

_OTHER_FOLDER = re.compile(
    r"\..+|_*vendor(?:ed)?|third[_-]?party|node_modules|bower_components|site-packages|venv|extern|dist|coverage"
    r"|_*generated_*|_*examples?|samples?|demos?|playground|docs?|bench|benchmarks?|_*fixtures?|mocks?|stories"
    r"|migrations|typings|@types|.*\.egg-info",
    re.I,
)
# Deeper in a project, these are ordinary names for a package.
_OTHER_TOP_FOLDER = re.compile(r"build|out|scripts?|tools?|hack|ci|gen|deps|external|website|site", re.I)
_OTHER_FILE = re.compile(
    r"[._].*\.go|\..*|.*\.d\.(?:\w+\.)?[cm]?ts|.*[.-](?:min|bundle|umd)\.\w+"
    r"|.*\.(?:config|conf|stories|story|bench|mock|fixture|gen|generated|pb|pb\.gw)\.\w+"
    r"|.*_(?:pb2|pb2_grpc|pb|gen|generated|mock)\.\w+|(?:zz_generated|mock_).*\.go"
    r"|(?:setup|conf|manage|versioneer|_version|fabfile|hatch_build|examples?)\.py"
    r"|(?:gulpfile|gruntfile|jakefile|magefile|webpack|rollup)(?:\.[\w-]+)*\.\w+",
    re.I,
)
_OTHER_TOP_FILE = re.compile(r"(?:build|make|tasks|release|bench|benchmarks?)\.\w+", re.I)
_GENERATED = re.compile(
    rb"^\W*(?:#|//|/?\*|\"\"\").*(?:@generated|do not (?:edit|modify)|auto-?generated|automatically generated"
    rb"|(?:code|file (?:is|was)) generated|(?<=[#/*\"]) ?generated (?:by|from|with))"
    rb"|^//go:build .*\b(?:ignore|tools|mage)\b",
    re.I | re.M,
)
_HEADER_BYTES = 2048
_MINIFIED_LINE = 200


def may_hold_faults(path: str) -> bool:
    """What the path alone says, so that other files need not be read. It is relative to the project's folder."""
    if not language_of(path) or names.is_test(path) or names.is_runner_setting(path):
        return False
    *folders, name = path.split("/")
    top = _OTHER_TOP_FOLDER.fullmatch(folders[0]) if folders else _OTHER_TOP_FILE.fullmatch(name)
    return not (top or _OTHER_FILE.fullmatch(name) or any(map(_OTHER_FOLDER.fullmatch, folders)))


def is_handwritten(data: bytes) -> bool:
    if len(data) > MAX_BYTES or b"\0" in data or len(data) > _MINIFIED_LINE * (data.count(b"\n") + 1):
        return False
    return not _GENERATED.search(data[:_HEADER_BYTES]) and b"\n//# sourceMappingURL=" not in data
