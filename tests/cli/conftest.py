import gc
import os
import subprocess
import sys
from itertools import count

import pytest
from typer.testing import CliRunner

from nearbit.cli import app
from tests.support.servers import Service

_serial = count()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cli")
    with Service(directory, directory / "data") as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(autouse=True)
def _own_folder_and_variables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in [name for name in os.environ if name.startswith("NEARBIT_")]:
        monkeypatch.delenv(name)
    thresholds = gc.get_threshold()
    yield
    gc.set_threshold(*thresholds)


@pytest.fixture
def collection(service, monkeypatch):
    """A name that no collection has yet, on the service that commands will use."""
    monkeypatch.setenv("NEARBIT_URL", service.url)
    return service.collection(f"c{next(_serial)}")


@pytest.fixture
def nearbit():
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def process():
    """Runs a command as a shell would."""

    def run(*arguments, code=0, python=(), **options):
        command = [sys.executable, *python, "-m", "nearbit", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, timeout=180, **options)
        assert result.returncode == code, result.stderr.decode()
        return result

    return run
