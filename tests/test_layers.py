"""The layout that docs/architecture.md describes."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import crawlhouse

PACKAGE = Path(crawlhouse.__file__).parent
ROOT = Path(__file__).parents[1]
ROWS = [
    {"__init__", "deployment"},  # the public names
    {"cli", "orchestration", "console"},
    {"operations", "query"},
    {"stages"},
    {"frontier"},
    {"web", "parsing"},
    {"lake"},
    {"config"},
    {"system", "tables", "urls"},
    {"errors"},
]
WITHIN_A_ROW = {
    ("cli", "orchestration"),
    ("console", "orchestration"),
    ("operations", "query"),
    ("web", "parsing"),
    ("tables", "system"),
}
ROW_OF = {name: n for n, row in enumerate(ROWS) for name in row}
TREES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def imports():
    """(the parts of the importing module's path; the parts of the imported name)"""
    for path, tree in TREES.items():
        importer = path.with_suffix("").parts
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((importer, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((importer, [*node.module.split("."), alias.name]) for alias in node.names)


def own_imports():
    return [(importer, name[1:]) for importer, name in imports() if name[0] == "crawlhouse" and name[1:]]


def folders(root):
    return {path.relative_to(root) for path in root.rglob("*") if path.is_dir()}


def test_every_package_and_loose_module_has_a_row():
    assert {path.with_suffix("").parts[0] for path in TREES} == ROW_OF.keys()


def test_imports_only_point_down():
    edges = {(importer[0], name[0]) for importer, name in own_imports() if importer[0] != name[0]}
    assert len(edges) > 50
    assert {(a, b) for a, b in edges if ROW_OF[b] <= ROW_OF[a]} <= WITHIN_A_ROW


def test_stages_do_not_import_each_other_in_a_circle():
    needs = {}
    for importer, name in own_imports():
        if importer[0] == name[0] == "stages" and importer[1] != name[1]:
            needs.setdefault(importer[1], set()).add(name[1])
    assert {"merge", "amend"} <= set(TopologicalSorter(needs).static_order())  # which raises on a circle


def test_only_the_fronts_import_airflow():
    assert {importer[0] for importer, name in imports() if name[0] == "airflow"} == {"console", "orchestration"}


def test_no_two_public_classes_share_a_name():
    classes = (node for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    counts = Counter(node.name for node in classes if not node.name.startswith("_"))
    assert [name for name, count in counts.items() if count > 1] == []


def test_sql_and_tests_mirror_the_packages():
    packages = {path.parent for path in TREES} | {path.with_suffix("") for path in TREES}
    assert folders(ROOT / "sql") <= packages
    tested = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").rglob("test_*.py")}
    # The docs' examples, released lakes, and the tests that need Chromium and a real Airflow
    assert tested - packages == {Path("guides"), Path("lake/formats"), Path("console/browser")}


def test_a_stages_sql_says_what_it_takes_and_gives_and_changes_no_table_in_place():
    queries = {path.name: path.read_text() for path in (ROOT / "sql/stages").rglob("*.sql")}
    assert len(queries) > 30
    assert [name for name, text in queries.items() if not re.match(r"-- Takes (?:.|\n--)*Gives", text)] == []
    assert [name for name, text in queries.items() if re.search(r"\b(UPDATE|INSERT|DELETE|ALTER)\b", text)] == []
