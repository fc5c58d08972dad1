from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MAX_MODULES = 20


def test_no_source_folder_has_too_many_modules():
    modules = (path for path in ROOT.glob("rsi_*/**/*.py") if not path.name.startswith("__"))
    sizes = Counter(str(path.parent.relative_to(ROOT)) for path in modules)
    assert "rsi_cli/commands" in sizes
    assert {folder: size for folder, size in sizes.items() if size > MAX_MODULES} == {}
