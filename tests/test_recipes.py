"""Run the Python in the docs, straight from the Markdown."""

import re
from pathlib import Path

import pytest

from tests.support.servers import Service

DOCS = Path(__file__).parents[1] / "docs"
RECIPES = (DOCS / "recipes.md").read_text(encoding="utf-8").split("\n## ")[1:]


def blocks(markdown, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recipes")
    with Service(directory, directory / "data") as running:
        yield running


@pytest.fixture
def run(service, monkeypatch, capsys):
    """Runs code against an empty service, and returns what it printed."""
    monkeypatch.setenv("NEARBIT_URL", service.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def printed(code):
        exec(code.replace("http://127.0.0.1:7128", service.url), {})
        return capsys.readouterr().out

    yield printed
    for info in service.http.get("/collections").json()["collections"]:
        service.collection(info["name"]).call("DELETE")


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.partition("\n")[0])
def test_a_recipe_prints_what_the_page_says(run, recipe):
    assert run(blocks(recipe, "python")) == blocks(recipe, "text") != ""


def test_the_clients_guide_runs(run):
    printed = run(blocks((DOCS / "client.md").read_text(encoding="utf-8"), "python"))
    assert printed.startswith("t-1 ")
    assert "['t-1']" in printed
    assert "document_not_found" in printed
