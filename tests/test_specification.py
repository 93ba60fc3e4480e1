from pathlib import Path

from nearbit.api.specification import specification


def test_the_committed_specification_is_current():
    committed = Path(__file__).parents[1] / "openapi" / "openapi.json"
    assert committed.read_text("utf-8") == specification(), "run `make openapi`"
