"""The store in one SQLite file. docs/storage.md lists its tables."""
