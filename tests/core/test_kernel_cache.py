"""Each test runs a copy of the sources in a new process, as an upgrade would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sketchcore

STEP = """from sketchcore.compiled import inlined
@inlined
def step(x): return x * {factor}
"""
LOOP = """from sketchcore.compiled import kernel
from sketchcore.step import step
@kernel
def loop(x): return step(x)
"""
SCRIPT = "{prelude}\nfrom other.loop import loop\nprint(loop(3), len(loop.stats.cache_hits))"


@pytest.fixture
def sources(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sketchcore.__file__).parent, tmp_path / "sketchcore", ignore=ignored)
    (tmp_path / "sketchcore/step.py").write_text(STEP.format(factor=2))
    (tmp_path / "other").mkdir()
    (tmp_path / "other/loop.py").write_text(LOOP)
    return tmp_path


def result_and_hits(sources, prelude="", **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", SCRIPT.format(prelude=prelude)]
    return tuple(map(int, subprocess.check_output(command, cwd=sources, env=environment).split()))


def test_a_kernel_is_compiled_again_when_a_step_in_another_file_or_a_library_changes(sources):
    volume = {"NUMBA_CACHE_DIR": str(sources / "volume")}
    assert result_and_hits(sources, **volume) == (6, 0)
    assert result_and_hits(sources, **volume) == (6, 1)
    (sources / "sketchcore/step.py").write_text(STEP.format(factor=5))
    assert result_and_hits(sources, **volume) == (15, 0)
    assert result_and_hits(sources, "import numpy; numpy.__version__ += '.1'", **volume) == (15, 0)

    [cached] = (sources / "volume").rglob("other.loop.*")
    cached.write_bytes(cached.read_bytes()[:100])
    assert result_and_hits(sources, "import numpy; numpy.__version__ += '.1'", **volume) == (15, 0)


def test_kernels_run_without_a_writable_folder(sources):
    # A file in a folder's place stops root too.
    for blocked in ("sketchcore/__pycache__", "other/__pycache__", "home"):
        (sources / blocked).touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(sources / "home/cache"))
    assert result_and_hits(sources, **nowhere) == (6, 0)
    assert not [*sources.rglob("*.nbc")]
