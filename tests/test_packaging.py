import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def imported_packages():
    for path in (path for folder in ("sketchcore", "service") for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Import(names):
                    yield from (alias.name.partition(".")[0] for alias in names)
                case ast.ImportFrom(module, level=0):
                    yield module.partition(".")[0]


def test_every_imported_library_is_declared():
    listed = PROJECT["project"]["dependencies"] + PROJECT["project"]["optional-dependencies"]["plot"]
    declared = {canonicalize_name(Requirement(line).name) for line in listed}
    foreign = set(imported_packages()) - sys.stdlib_module_names - {"nearbit", "sketchcore"}
    homes = packages_distributions()
    assert [name for name in foreign if declared.isdisjoint(map(canonicalize_name, homes[name]))] == []


def test_every_file_names_the_same_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert PROJECT["project"]["requires-python"] == f">={version}"
    assert PROJECT["tool"]["mypy"]["python_version"] == version
    assert PROJECT["tool"]["ruff"]["target-version"] == "py" + version.replace(".", "")
    for name, mention in [
        ("Dockerfile", "python:{}-"),
        ("docker-compose.yml", "python:{}-"),
        ("README.md", "python{}"),
    ]:
        assert mention.format(version) in (ROOT / name).read_text("utf-8")
