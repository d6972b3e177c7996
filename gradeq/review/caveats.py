"""What to bear in mind of a calibration, in the words that the commands and the dashboard share."""

from collections.abc import Iterator

from common.wording import counted
from gradeq.analysis.data import Json

_NAMED = 5


def stale_warning(stale: int) -> str:
    return (
        f"{counted(stale, 'label')} from before a change of truth or tolerance recorded no answer to judge "
        "again. Those on a corrected truth count no longer, and are back on the reviewers' lists."
    )


def caveats(calibration: Json) -> Iterator[str]:
    audit, disputed, tied = calibration["audit"], calibration["disputed"], calibration["tied"]
    if calibration["basis"] == "unsampled":
        advice = "The sample counts once each of its strata has a label."
        yield "The labels are no random sample, so their rates do not describe the run. " + (
            advice if audit else "Draw a sample, or label every episode."
        )
    elif calibration["basis"] == "audit" and audit["population"] != audit["scored"]:
        yield (
            f"The labelled sample was drawn from {counted(audit['population'], 'scored episode')}, and there "
            f"are now {audit['scored']:,}. Draw it again, and label what is new, to cover them all."
        )
    if disputed:
        named = ", ".join(each["episode"] for each in calibration["disputes"][:_NAMED])
        more = f" and {disputed - _NAMED:,} more" if disputed > _NAMED else ""
        ties = f"{counted(tied, 'tie')} {'is' if tied == 1 else 'are'} left out"
        meanwhile = [ties] * bool(tied) + ["a majority stands"] * (disputed > tied)
        yield (
            f"Reviewers disagree on {counted(disputed, 'episode')}: {named}{more}. "
            f"Until that is settled, {' and '.join(meanwhile)}, so the figures may change."
        )
    if not_blind := calibration["not_blind"]:
        yield f"Not blind: {counted(not_blind, 'episode')} got a label from someone who had seen the grades."
