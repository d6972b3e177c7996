"""The figures of "Grading the Grader" (Zheng and Hsu, arXiv 2606.24839): LAMBDA, nudge mode A, 153 tasks."""

_COLUMNS = ("with_scalar", "tp", "fp", "fn", "tn", "recall", "recall_se")
_GRADERS = {
    "last_number": (149, 19, 0, 53, 81, 0.26, 0.05),
    "keyword": (149, 62, 0, 10, 81, 0.86, 0.04),
    "lenient": (149, 70, 0, 2, 81, 0.97, 0.02),
    "keyword_no_nudge": (55, 17, 0, 55, 81, 0.24, 0.05),
    "lenient_no_nudge": (55, 25, 0, 47, 81, 0.35, 0.06),
}

PUBLISHED = {
    "tasks": 153,
    "correct": 72,
    "graders": {name: dict(zip(_COLUMNS, row, strict=True)) for name, row in _GRADERS.items()},
    "precision_at_least": 0.96,
    "with_scalar": 149,
    "before_nudge": {"no_answer": 78, "wrong": 8, "right": 8},
    "top_band_pass_rate": 0.53,
    "snippet_agree": 136,
}
