"""Compile or load the kernels that run on the event loop, or the first requests would hold it up for seconds."""

import numpy as np

from nearbit.engine.duplicates.warm_up import warm_up_duplicates
from nearbit.engine.index import Index
from nearbit.engine.metadata import parse_filter
from nearbit.engine.records import StoredDocument, StoredModel
from sketchcore.model.fit import fit_model
from sketchcore.model.model import Model
from sketchcore.model.settings import ModelSettings
from sketchcore.search.explaining import contributions, spelt_out
from sketchcore.search.query import blend
from sketchcore.search.similar_terms import similar_terms
from sketchcore.search.votes import weigh_voters

_DOCUMENTS = 600  # enough that a search chooses candidates


def warm_up() -> None:
    model = Model.from_bytes(fit_model([], ModelSettings()).to_bytes())
    index = Index(model, StoredModel.begun(version=0, documents=0))
    documents = [
        StoredDocument(str(n), f"the word{n}", {"near": n % 9, "far": n * 999, "real": n / 7})
        for n in range(_DOCUMENTS)
    ]
    index.add(range(_DOCUMENTS), documents, index.encode(documents))
    index.remove(np.zeros(1, np.int64))
    searcher = index.searcher
    query = blend(model, [searcher.text_query("the word1")], [searcher.row_query(2)])
    lookups = {name: {"$in": [document.metadata[name] for document in documents[:8]]} for name in documents[0].metadata}
    for mask in (None, ~index.columns.mask(parse_filter(lookups, max_depth=2, max_terms=100))):
        scores, rows = searcher.search(query, 1, mask)
        searcher.hamming.ball(query.code, 1, mask)
    searcher.hamming.distances(query.code, rows)
    next(spelt_out(model.vocabulary, [documents[rows[0]].text], contributions(searcher, query, rows, scores)))
    weigh_voters(searcher, searcher.row_query(2), rows)
    for name, value in documents[1].metadata.items():
        index.columns.count_rows(name, [value], index.visible)
    similar_terms(searcher, "the", 1)
    warm_up_duplicates()
