"""The processes that a service has started, as Linux lists them."""

from contextlib import suppress
from pathlib import Path


def _state_and_parent(pid):
    with suppress(OSError):
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return state, int(parent)
    return "X", 0


def is_running(pid):
    return _state_and_parent(pid)[0] not in "XZ"


def descendants(pid):
    """The command line of each, by process id."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        if _state_and_parent(entry.name)[1] == pid:
            with suppress(OSError):
                found[int(entry.name)] = (entry / "cmdline").read_text()
            found |= descendants(int(entry.name))
    return found


def workers_of(service):
    return [pid for pid, command in descendants(service.process.pid).items() if "spawn_main" in command]
