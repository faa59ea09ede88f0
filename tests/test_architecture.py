import ast
import re
from pathlib import Path

import pytest

import fuzzyseg

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Packages")[2]
ORDER = ["arrays", "errors", *re.findall(r"`(\w+)`(?=[^|\n]*\| [A-Z`].*\|$)", PAGE, re.M)]
PACKAGES = [path for path in sorted((ROOT / "fuzzyseg").iterdir()) if path.name[0] not in "_."]


def imported_at_the_top(path):
    for node in ast.parse(path.read_text("utf-8")).body:
        # The table of methods holds only names.
        if isinstance(node, ast.ImportFrom) and node.module != "fuzzyseg.methods":
            names = (f"{node.module}.{alias.name}".split(".") for alias in node.names)
            yield from (parts[1] for parts in names if parts[0] == "fuzzyseg")


@pytest.mark.parametrize(
    "package", [p for p in PACKAGES if p.name != "py.typed"], ids=lambda p: p.stem
)
def test_imports_point_up_the_table_of_the_manual(package):
    files = package.rglob("*.py") if package.is_dir() else [package]
    imported = {name for file in files for name in imported_at_the_top(file)}
    assert imported - {"__version__", *ORDER[: ORDER.index(package.stem) + 1]} == set()


def test_the_reference_names_all_that_is_public():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in fuzzyseg.__all__ if not re.search(rf"[`.]{name}\b", reference)] == []
