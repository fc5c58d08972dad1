from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
MAX_MODULES = 20


def test_no_source_folder_has_too_many_modules():
    modules = (path for path in ROOT.glob("rsi_*/**/*.py") if not path.name.startswith("__"))
    sizes = Counter(str(path.parent.relative_to(ROOT)) for path in modules)
    assert "rsi_cli/commands" in sizes
    assert {folder: size for folder, size in sizes.items() if size > MAX_MODULES} == {}


def test_no_modules_import_each_other_in_a_circle():
    """import-linter allows a few folders to import each other. Their modules still may not, even in a function."""
    graph = grimp.build_graph(*(path.name for path in ROOT.glob("rsi_*/")), cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
