"""When SQLite's disk is full, whatever frees room still works."""

from itertools import count
from secrets import token_hex

import pytest

from tests.faults.disks import SmallDisk
from tests.support.servers import Service, failure


def documents(first, size=100):
    """Long, and of few words, so that they fill a disk sooner than they keep a worker busy."""
    return [{"id": str(n), "text": "printer", "metadata": {"n": token_hex(5000)}} for n in range(first, first + size)]


def test_deletes_and_drops_work_on_a_full_disk_and_make_room(tmp_path):
    with SmallDisk(tmp_path / "data") as disk:
        if not disk.is_mounted:
            pytest.skip("needs the right to mount a tmpfs")
        with Service(tmp_path, disk.directory) as service:
            kept, large = (service.collection(name).create(auto_fit=False) for name in ("kept", "large"))
            kept.add(documents(0))
            for first in count(0, 100):
                response = large.request("POST", "/documents", json={"documents": documents(first)})
                if response.is_error:
                    break
            assert failure(response)[:2] == (507, "store_full")

            service.stop()
            with disk.ballast():  # something else takes the rest, and then nearbit restarts
                service.start()
                assert kept.refusal("documents", documents=documents(100, 500))[0] == 507
                assert kept.call("DELETE", "/documents/0")["deleted"] == 1
                with disk.ballast():
                    assert large.post("delete", ids=[str(n) for n in range(0, first, 2)])["deleted"] == first // 2
                    large.call("DELETE")
                    assert kept.add(documents(100, 500))["added"] == 500
                    assert kept.info()["documents"] == 599
