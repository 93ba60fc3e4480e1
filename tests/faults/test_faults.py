"""Each fault once. `python -m tests.faults.run` repeats them."""

import pytest

from tests.faults.rigs import RIGS


@pytest.mark.parametrize("store", RIGS)
def test_no_fault_loses_a_write_or_revives_a_document(store, tmp_path):
    with RIGS[store](tmp_path) as rig:
        for fault in rig.faults:
            rig.suffer(fault)
