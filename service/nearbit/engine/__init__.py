"""Collections in memory: write, follow, refit, query."""
