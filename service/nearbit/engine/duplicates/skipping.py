"""`skip_duplicates`: which of one commit's documents are copies, of stored ones or of each other."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from nearbit.engine.concurrency import run
from nearbit.engine.duplicates.fingerprints import Fingerprints
from nearbit.engine.duplicates.table import ScopeNumbers, scope_of
from nearbit.engine.duplicates.texts import shingled_pages
from nearbit.engine.index import Index
from nearbit.engine.mirror import Mirror
from nearbit.engine.records import StoredDocument
from nearbit.engine.versions import Versions
from nearbit.engine.writer import Outdated
from nearbit.results import Copy
from nearbit.store.contract import Store
from sketchcore.arrays import Bools, Ints
from sketchcore.copies.bands import NO_SCOPE
from sketchcore.copies.fingerprints import Lanes, fingerprints_of
from sketchcore.copies.sieve import KEPT, sift
from sketchcore.text.shingles import Shingles


class SkipRule(NamedTuple):
    threshold: float
    scope_field: str | None


class _Version(NamedTuple):
    content: str
    scope: Hashable | None
    deadline: float


class Skipper:
    """Judges the last version of each id. One that replaces a document is kept, or a stale text would stay.

    A document is never skipped for a copy that expires before it, or in the end neither would be there.
    """

    def __init__(self, documents: Sequence[StoredDocument], rule: SkipRule, bulky: bool) -> None:
        self._rule, self._bulky = rule, bulky
        versions: dict[str, _Version] = {}
        self._rewritten: set[str] = set()
        for document in documents:
            version = _Version(document.content, scope_of(document.metadata, rule.scope_field), document.deadline)
            earlier = versions.get(document.id, version)
            if (earlier.content, earlier.scope) != (version.content, version.scope):
                self._rewritten.add(document.id)
            versions[document.id] = version
        # Of copies within a commit the first is kept, so those that last longest go first.
        self._ids = sorted(versions, key=lambda id: -versions[id].deadline)
        self._positions = {id: position for position, id in enumerate(self._ids)}
        self._scopes = [versions[id].scope for id in self._ids]
        self._deadlines = np.array([versions[id].deadline for id in self._ids])
        self._shingles = Shingles.of(versions[id].content for id in self._ids)
        self._fingerprints = fingerprints_of(self._shingles)

    def fingerprints(self, ids: Sequence[str]) -> Lanes:
        return self._fingerprints[[self._positions[id] for id in ids]]

    async def originals(self, store: Store, mirror: Mirror, fingerprints: Fingerprints) -> dict[str, Copy]:
        """What each id that should be skipped is a copy of. The mirror stands still meanwhile."""
        threshold, field = self._rule
        async with fingerprints.current() as known:
            if known.index is not mirror.index:
                raise Outdated
            table = await known.table(field, threshold)
            pairs = await run(
                table.candidates, self._fingerprints, self._scopes, self._deadlines, threshold, slow=self._bulky
            )

        def settle(index: Index) -> tuple[Bools, Ints, Ints, Versions]:
            replaces = np.array([id in self._rewritten or index.find(id) is not None for id in self._ids], np.bool_)
            # A text that this commit replaces is nobody's original.
            stays = np.array([index.ids[row] not in self._positions for row in pairs[:, 1].tolist()], np.bool_)
            positions, rows = pairs[stays & ~replaces[pairs[:, 0]]].T
            distinct, places = np.unique(rows, return_inverse=True)
            return replaces, positions, places, Versions.at(index, distinct)

        replaces, positions, places, stored = await mirror.read(settle, slow=self._bulky)
        found = await self._among_stored(store, mirror, positions, places, stored)
        found |= await run(self._among_themselves, replaces, [*found], slow=self._bulky)
        return {self._ids[position]: original for position, original in found.items()}

    async def _among_stored(
        self, store: Store, mirror: Mirror, positions: Ints, places: Ints, stored: Versions
    ) -> dict[int, Copy]:
        """Verify candidate pairs of a position and a place in `stored`, the earliest stored documents first."""
        found: dict[int, Copy] = {}
        async for page in shingled_pages(store, mirror, stored):
            here = (page.span.start <= places) & (places < page.span.stop)
            ours, theirs = positions[here], places[here] - page.span.start
            slow = self._bulky or page.bulky
            similarities = await run(self._shingles.similarities, ours, page.shingles, theirs, slow=slow)
            for pair in np.flatnonzero(similarities >= self._rule.threshold).tolist():
                found.setdefault(int(ours[pair]), Copy(page.ids[theirs[pair]], float(similarities[pair])))
        return found

    def _among_themselves(self, replaces: Bools, skipped: list[int]) -> dict[int, Copy]:
        if len(self._ids) - len(skipped) < 2:
            return {}
        scopes = np.array([*map(ScopeNumbers().number, self._scopes)], np.int64)
        scopes[skipped] = NO_SCOPE
        found: dict[int, Copy] = {}
        while True:
            originals, similarities = sift(self._shingles, self._rule.threshold, scopes, replaces)
            copies = np.flatnonzero(originals != KEPT)
            # Replacements are always kept, so they count as coming first however soon they expire.
            outlives = self._deadlines[copies] > self._deadlines[originals[copies]]
            settled = copies[~outlives & replaces[originals[copies]]] if outlives.any() else copies
            found |= {at: Copy(self._ids[originals[at]], float(similarities[at])) for at in settled.tolist()}
            if not outlives.any():
                return found
            # Judge the others again, without the replacements that expire too soon.
            scopes[settled] = NO_SCOPE
            scopes[replaces & (self._deadlines < self._deadlines[copies[outlives]].max())] = NO_SCOPE
