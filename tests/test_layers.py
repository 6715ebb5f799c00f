"""Imports only point down the table in docs/architecture.md."""

import ast
from pathlib import Path

import crawlhouse

PACKAGE = Path(crawlhouse.__file__).parent
ROWS = [
    {"reference", "__init__"},
    {"cli"},
    {"console", "orchestration"},
    {"stages"},
    {"planning", "merging", "quality", "revisiting", "ranking", "maintenance", "inspection", "report", "editing"},
    {"shard"},
    {"frontier", "fetching", "parsing"},
    {"lake"},
]


def row_of(module):
    """The tables' declarations are on the last row, as a definition names their columns."""
    package = None if module in ("lake.schema", "lake.tables") else module.partition(".")[0]
    return next((n for n, row in enumerate(ROWS) if package in row), len(ROWS))


def imports():
    """(the importing module, less `crawlhouse.`; the imported one)"""
    for path in PACKAGE.rglob("*.py"):
        importer = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((importer, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield importer, node.module or ""


def test_imports_only_point_down():
    ours = [(importer, name.partition(".")[2]) for importer, name in imports() if name.startswith("crawlhouse.")]
    assert len(ours) > 100
    assert [(importer, name) for importer, name in ours if row_of(name) < row_of(importer)] == []


def test_only_the_fronts_import_airflow():
    importers = {importer.partition(".")[0] for importer, name in imports() if name.partition(".")[0] == "airflow"}
    assert importers == {"console", "orchestration"}
