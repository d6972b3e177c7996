"""Its reason is all that it was given."""

import json
from pathlib import Path


def grade(case):
    def shown(value):
        return {file.name: file.read_text() for file in value.iterdir()} if isinstance(value, Path) else value

    assert case.steps[0].code == case["steps"][0]["code"]
    given = {name: shown(value) for name, value in case.items()}
    return {"score": 0.25, "correct": False, "reason": json.dumps(given)}
