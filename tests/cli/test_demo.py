import os
import re
import shlex
import socket
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import httpx
import pytest

from nearbit.cli.command import ExitCode
from nearbit.cli.docstrings import docstrings


def test_docstrings_are_read_without_running_their_modules():
    Path("shapes").mkdir()
    Path("shapes/__init__.py").write_text(
        '"""Shapes of all kinds and sizes."""\nraise SystemExit\n'
        'class Circle:\n def area(self):\n  """The area inside of this circle."""\n'
        ' def _cache(self):\n  """Private, and so not worth finding."""\n'
    )
    Path("broken.py").write_text("def (")
    found = [(document["id"], document["metadata"]["kind"]) for document in docstrings(Path())]
    assert found == [("shapes", "module"), ("shapes.Circle.area", "method")]


def test_the_demo_answers_what_it_suggests_and_leaves_nothing(nearbit, tmp_path):
    environment = os.environ | {
        "TMPDIR": str(tmp_path),
        "NEARBIT_DATA": "mine",
        "NEARBIT_API_KEY": "my-own-key-0123456",
    }
    command = [sys.executable, "-m", "nearbit", "demo", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            tour = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            answers = [nearbit(*shlex.split(line)).stdout for line in re.findall("nearbit (search .*)", tour)]
        finally:
            demo.terminate()
    assert demo.returncode == 0
    for answer, expected in zip(answers, ["Random.shuffle", "json.load", "asyncio.locks"], strict=True):
        assert expected in answer
    assert not [*tmp_path.iterdir()]
    with pytest.raises(httpx.ConnectError):
        httpx.get(re.search(r"http://\S+", tour)[0])


def test_the_demo_keeps_off_a_port_that_is_taken(nearbit):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "is taken" in nearbit("demo", "--port", listener.getsockname()[1], code=ExitCode.USAGE).stderr
