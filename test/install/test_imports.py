"""The import graph, file by file."""

from graphlib import TopologicalSorter

import pytest


def test_no_files_import_each_other_in_a_circle():
    graph = pytest.importorskip("grimp").build_graph("hftrack_ros", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100  # A circle raises.
