import ast
import gc
from pathlib import Path

import numpy as np
from numba.core.runtime import _nrt_python, rtsys

from nearbit.engine.warm_up import warm_up
from sketchcore import HammingIndex

ROOT = Path(__file__).parents[2]


def test_no_inlined_step_calls_a_kernel():
    """It would never free an array that the kernel returned."""
    functions = [
        (path, node)
        for folder in ("sketchcore", "service")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.FunctionDef)
    ]
    kernels, steps = (
        [(path, node) for path, node in functions if decorator in map(ast.unparse, node.decorator_list)]
        for decorator in ("kernel", "inlined")
    )
    assert steps
    for path, step in steps:
        visible = {kernel.name for home, kernel in kernels if home == path or not kernel.name.startswith("_")}
        assert not visible & {ast.unparse(call.func) for call in ast.walk(step) if isinstance(call, ast.Call)}


def test_kernels_free_what_they_allocate():
    codes = np.random.default_rng(0).integers(0, 256, (50_000, 16), np.uint8)

    def unfreed_after_work():
        warm_up()
        index = HammingIndex()
        index.add(codes)
        index.search(codes[:3], 5)
        index.balls(codes[:2000], 1)
        del index
        gc.collect()
        stats = rtsys.get_allocation_stats()
        return stats.alloc - stats.free, stats.alloc

    _nrt_python.memsys_enable_stats()
    _, (before, allocated), (after, more) = (unfreed_after_work() for _ in range(3))
    _nrt_python.memsys_disable_stats()
    assert more > allocated
    assert after <= before
