"""Why a refit failed, in words that can be stored and shown. None of them comes from a document."""

import errno
import signal

from nearbit.errors import FitFailed, NearbitError, StoreFull, StoreUnavailable

_MORE_MEMORY = "Give the service more memory, or split the collection."
# How the interpreter and the dynamic loader say that they were refused memory.
_REFUSALS = "can't start new thread", "can't allocate", "failed to map segment", "Cannot allocate memory"


class RefitError(FitFailed):
    """A failure whose cause is known. The causes are few and stable, so that programs can tell them apart."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


def diagnose_error(error: BaseException) -> RefitError:
    if isinstance(error, RefitError):
        return error
    if is_out_of_memory(error):
        return RefitError("out_of_memory", f"The fit ran out of memory. {_MORE_MEMORY}")
    if isinstance(error, NearbitError):
        return RefitError("store" if isinstance(error, StoreFull | StoreUnavailable) else "error", str(error))
    # Only the type is given, because the message of another library's error may quote a document.
    return RefitError("error", f"The fit stopped with {type(error).__name__}. The server's log has the traceback.")


def diagnose_exit(status: int) -> RefitError:
    """For a fitting process that ended without a report. A negative status is the signal that ended it."""
    if status < 0 and -status == signal.SIGKILL:
        return RefitError(
            "killed", f"The fitting process was killed, as the system does when it is out of memory. {_MORE_MEMORY}"
        )
    how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
    return RefitError(
        "crashed",
        f"The fitting process ended with {how}. Native libraries end it so when they run out of memory. "
        "The server's log may say more.",
    )


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, says so."""
    seen = set()
    while error and id(error) not in seen:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
            return True
        if isinstance(error, RuntimeError | ImportError | OSError) and any(each in str(error) for each in _REFUSALS):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False
