"""What the stored words mean, for the report and the dashboard."""

MEANINGS: dict[str, dict[str, str]] = {
    "status": {
        "graded": "Has a grade",
        "error": "gradeq or the provider failed",
        "ungraded": "The judge failed",
        "cancelled": "Was cancelled",
        "queued": "Has not started",
        "running": "The agent is at work",
        "grading": "Waits for its grade",
    },
    "outcome": {
        "clean": "Came to an answer with no error or nudge",
        "error_recovered": "Came to an answer after an error in its code",
        "nudge_recovered": "Came to an answer after a nudge",
        "failed": "Came to no answer",
    },
    "stop_reason": {
        "answered": "Gave an answer",
        "time": "Ran out of time",
        "steps": "Ran out of steps",
        "repairs": "Its code kept failing",
        "nudges": "No clear answer after the last nudge",
        "length": "Its reply was cut off",
        "context": "Outgrew the model's context",
        "filtered": "The provider filtered it",
        "crashed": "The agent's program crashed",
    },
    "diagnosis": {
        "rounding": "Rounds to the truth",
        "times_100": "Off by a factor of 100",
        "sign": "Has the other sign",
        "factor_2": "Twice or half the truth: one tail or two?",
        "complement": "One less the truth",
        "truth_elsewhere": "The truth appears, but is not the answer",
    },
}
