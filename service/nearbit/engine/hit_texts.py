"""The texts of a search's hits, each from the version that was ranked."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from nearbit.config import Config
from nearbit.engine.loading import is_bulky
from nearbit.engine.mirror import Mirror
from nearbit.engine.records import StoredDocument
from nearbit.engine.replica import Replica
from nearbit.engine.versions import READ_ATTEMPTS, Versions, kept_changing, read_versions
from nearbit.store.contract import Store


class _Superseded(Exception):
    """A ranked document was replaced or deleted before its text was read."""


class HitTexts:
    """The texts that one search has read. They are kept by digest, so ranking again reads only what has changed."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self._texts: dict[int, StoredDocument] = {}
        self.superseded: set[str] = set()  # the ids that changed under this search

    async def read(self, mirror: Mirror, versions: Versions, *, limited: bool = False) -> list[StoredDocument]:
        """Titles and texts only, as a hit's metadata is the index's. With `limited`, no more than an answer holds."""
        unread = versions.take([at for at, digest in enumerate(versions.digests) if digest not in self._texts])
        size = sum(self._texts[digest].length for digest in versions.digests if digest in self._texts)
        complete = True
        async for asked, page in read_versions(self._store, mirror, unread):
            for id, number, digest in zip(*asked, strict=True):
                if document := page.documents.get(number):
                    self._texts[digest] = StoredDocument(id, document.text, title=document.title)
                    size += document.length
                else:
                    self.superseded.add(id)
                    complete = False
            if limited and size > self._config.max_answer_bytes:
                break
        if limited:
            self._config.require("max_answer_bytes", size, "The size of the texts asked for")
        if not complete:
            raise _Superseded
        return [self._texts[digest] for digest in versions.digests]


async def search_with_texts[Result](
    replica: Replica, config: Config, search: Callable[[Mirror, HitTexts], Awaitable[Result]]
) -> Result:
    """Call `search` until every text that it asks for is still in the store."""
    texts = HitTexts(replica.store, config)
    with suppress(_Superseded):
        return await search(replica.serving, texts)
    for _ in range(READ_ATTEMPTS):
        await replica.sync()
        mirror = replica.serving
        # A document that is replaced more often than a ranking takes would never be caught afterwards. So the mirror
        # now stands still, and the texts that are known to change are read first.
        async with mirror.advancing:
            changing = [*texts.superseded]
            versions = await mirror.read(partial(Versions.named, changing), slow=is_bulky(len(changing)))
            with suppress(_Superseded):  # it may no longer rank
                await texts.read(mirror, versions)
            with suppress(_Superseded):
                return await search(mirror, texts)
    raise kept_changing()
