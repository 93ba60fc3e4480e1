import random

import numpy as np
import pytest

from nearbit.config import Config
from nearbit.engine.index import Index
from nearbit.engine.kernels.sums import Tally
from nearbit.engine.records import StoredDocument, StoredModel
from nearbit.engine.selecting import parsed_filter
from sketchcore.model.fit import fit_model
from sketchcore.model.settings import ModelSettings
from sketchcore.tensor import Polynomial, feature_map
from tests.support import texts


@pytest.mark.parametrize("seed", range(3))
def test_a_tally_follows_changes_made_between_its_steps(seed):
    index, chance = (
        Index(fit_model([], ModelSettings()), StoredModel.begun(version=0, documents=0)),
        random.Random(seed),
    )
    features = feature_map(Polynomial(), ModelSettings.bits, size=256, radius=1)
    tally = Tally(features, "label", parsed_filter({"lot": {"$ne": 0}}, Config()), Config())

    def metadata():
        return {"label": chance.randrange(3), "lot": chance.randrange(3)}

    def add(count):
        numbers = range(len(index.ids), len(index.ids) + count)
        documents = [StoredDocument(str(number), texts.word(number), metadata()) for number in numbers]
        index.add(numbers, documents, index.encode(documents))

    add(60)
    for _ in range(20):
        tally.step(index, 3)
        removed, *patched = chance.sample(index.stored_rows().tolist(), 4)
        index.remove(np.array([removed]))
        for row in patched:
            index.set_metadata(row, metadata())
        add(2)
    while not tally.step(index, 3):
        pass

    for label in range(3):
        rows = [row for row, held in enumerate(index.metadata) if held.get("label") == label and held["lot"]]
        expected = features.transform(index.searcher.vectors(np.array(rows)).astype(np.float64)).mean(axis=0)
        np.testing.assert_allclose(tally.sums.mean((False, label)), expected, atol=1e-9)
