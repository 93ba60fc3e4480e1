"""Read documents and models from the store, a bounded page at a time."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from nearbit.engine.concurrency import run
from nearbit.engine.records import StoredDocument, StoredModel, damaged, decoded_document
from nearbit.store.contract import Address, Store
from sketchcore.model.model import Model

PAGE_DOCUMENTS = 1000
# Below these, parsing and encoding take well under a millisecond.
_QUICK_DOCUMENTS, _QUICK_BYTES = 32, 32 << 10


def is_bulky(documents: int, size: int = 0) -> bool:
    return documents > _QUICK_DOCUMENTS or size > _QUICK_BYTES


class Page(NamedTuple):
    """The documents that still exist among the first `covered` numbers asked for."""

    covered: int
    documents: dict[int, StoredDocument]
    bulky: bool


async def read_page(store: Store, address: Address, numbers: Sequence[int]) -> Page:
    records = await store.documents(address, numbers[:PAGE_DOCUMENTS])
    found = {number: record for number, record in zip(numbers, records, strict=False) if record}
    bulky = is_bulky(len(found), sum(map(len, found.values())))
    documents = await run(lambda: {number: decoded_document(record) for number, record in found.items()}, slow=bulky)
    return Page(len(records), documents, bulky)


async def read_pages(store: Store, address: Address, numbers: Sequence[int]) -> AsyncIterator[Page]:
    done = 0
    while done < len(numbers):
        page = await read_page(store, address, numbers[done : done + PAGE_DOCUMENTS])
        done += page.covered
        yield page


async def read_model(store: Store, address: Address, stored: StoredModel) -> Model | None:
    """None if the model has been dropped."""
    parts = []
    for number in range(stored.parts):
        part = await store.model_part(address, stored.slot, number)
        if part is None:
            return None
        parts.append(part)
    try:
        return await asyncio.to_thread(lambda: Model.from_bytes(b"".join(parts)))
    except MemoryError:
        raise
    except Exception as error:  # zipfile and NumPy have a dozen ways to refuse damaged bytes
        raise damaged("model") from error
