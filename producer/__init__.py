"""Read task files, plan a run and queue it."""
