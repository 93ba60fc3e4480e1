"""Schemathesis against the served OpenAPI file: no 5xx, and no response outside the schema.

For a longer run: `SCHEMA_EXAMPLES=500 SCHEMA_SEED=1 pytest tests/service/test_schema.py`.
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import texts
from tests.support.scraping import Scrape
from tests.support.servers import Service

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
EXAMPLES, SEED = os.environ.get("SCHEMA_EXAMPLES", "10"), os.environ.get("SCHEMA_SEED", "0")
PHASES = "examples,coverage,fuzzing" if "SCHEMA_EXAMPLES" in os.environ else "examples,fuzzing"
EXAMPLE_DOCUMENT = {"id": "t-1", "text": "printer jams", "metadata": {"team": "hardware", "year": 2026}}


def test_generated_requests_get_documented_answers(tmp_path):
    with Service(tmp_path, tmp_path / "data") as service:
        for name in ("read", "written"):
            service.collection(name).add([*texts.documents(300), EXAMPLE_DOCUMENT])
        service.collection("read").fit()
        service.collection("dropped").create()
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--no-color"]
        command += ["--checks", CHECKS, "--phases", PHASES, "--max-examples", EXAMPLES, "--seed", SEED]
        command += ["--generation-database", "none", "--suppress-health-check", "all", "--request-timeout", "60"]
        variables = {"SCHEMATHESIS_HOOKS": "tests.support.schema_hooks", "PYTHONPATH": str(Path(__file__).parents[2])}
        variables["NO_PROXY"] = "*"
        run = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        print(run.stdout, run.stderr)
        assert run.returncode == 0

        paths, scrape = service.http.get("/openapi.json").json()["paths"], Scrape(service)
    unreached = [
        (method, path)
        for path, methods in paths.items()
        for method in methods
        if not scrape.total("nearbit_requests_total", method=method.upper(), route=path, status="200")
    ]
    assert not unreached
    assert "Traceback" not in service.log.read_text()
