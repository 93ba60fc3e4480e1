"""Run the application under uvicorn."""

import asyncio
from copy import deepcopy

import uvicorn
from pydantic import ValidationError
from uvicorn.config import LOGGING_CONFIG

from nearbit.config import Config
from nearbit.errors import NearbitError
from nearbit.store import store_at


class StartupError(Exception):
    """Something that the operator must put right, said in a sentence rather than a traceback."""


def run_server() -> None:
    """Serve until a signal, with the settings in the environment."""
    try:
        config = Config()
        asyncio.run(_try_store(config))
    except ValidationError as error:
        faults = (f"NEARBIT_{'_'.join(map(str, fault['loc'])).upper()}: {fault['msg']}" for fault in error.errors())
        raise StartupError("; ".join(faults)) from None
    except (NearbitError, ValueError) as error:
        raise StartupError(error) from None
    logs = deepcopy(LOGGING_CONFIG)
    logs["loggers"]["nearbit"] = logs["loggers"]["uvicorn"]
    uvicorn.run(
        "nearbit.api.app:create_app",
        factory=True,
        host=config.host,
        port=config.port,
        workers=config.workers,
        log_config=logs,
        access_log=False,
        server_header=False,
    )


async def _try_store(config: Config) -> None:
    store = store_at(config.store_location)
    try:
        await store.open()
    finally:
        await store.close()
