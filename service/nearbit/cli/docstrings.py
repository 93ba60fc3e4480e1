"""The standard library's docstrings, as documents. Modules are parsed, never imported, so none of them runs."""

import ast
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "encodings", "idlelib", "lib2to3", "turtledemo"}
_LEAST_WORDS = 5
_Documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def docstrings(root: Path | None = None) -> Iterator[dict[str, Any]]:
    root = root or Path(sysconfig.get_path("stdlib"))
    for path in _modules_in(root):
        module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        try:
            with warnings.catch_warnings(action="ignore"):  # about old escape sequences
                tree = ast.parse(path.read_bytes())
        except SyntaxError, ValueError:
            continue
        yield from _documents_in(tree, module, "module", module.partition(".")[0])


def _modules_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in _LEFT_OUT or (path.name.startswith("_") and path.name != "__init__.py"):
            continue
        if path.is_dir():
            yield from _modules_in(path)
        elif path.suffix == ".py":
            yield path


def _documents_in(node: _Documented, name: str, kind: str, package: str) -> Iterator[dict[str, Any]]:
    text = ast.get_docstring(node) or ""
    if len(text.split()) >= _LEAST_WORDS:
        yield {"id": name, "text": text, "metadata": {"module": package, "kind": kind}}
    for child in node.body if kind in ("module", "class") else ():
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) and not child.name.startswith("_"):
            inner = "class" if isinstance(child, ast.ClassDef) else "method" if kind == "class" else "function"
            yield from _documents_in(child, f"{name}.{child.name}", inner, package)
