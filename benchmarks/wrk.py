"""Send load with wrk, which takes less of the machine than a Python client would."""

import json
import signal
import subprocess
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float
    failed: int


def drive(url, bodies=None, seconds=5, connections=8, during=None):
    """POST `bodies` in turn, or without them GET: for `seconds`, or for as long as the call `during` takes."""
    with NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines([json.dumps(body, ensure_ascii=False) + "\n" for body in bodies] if bodies else ["\n"])
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{1800 if during else seconds}s", "--timeout", "60s"]
        command += ["-s", Path(__file__).with_suffix(".lua"), url, "--", "POST" if bodies else "GET", file.name]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as wrk:
            if during:
                try:
                    during()
                finally:
                    wrk.send_signal(signal.SIGINT)
            return Load(**json.loads(wrk.stdout.read().splitlines()[-1]))
