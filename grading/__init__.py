"""Numbers, extractors and graders, all pure, and the grading worker."""
