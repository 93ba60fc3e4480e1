"""Finding near documents: Hamming search, postings and rescoring."""
