"""The store on Redis: one server, Sentinel or Cluster. docs/storage.md lists its URLs and its keys."""
