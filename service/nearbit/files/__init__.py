"""Read users' files: paths become sources, a source gives rows, and rows become documents."""
