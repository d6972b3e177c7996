"""Explanations show in the triage, and never in a blind review."""

from common.records.explanations import Explanation, basis_of
from tests.gradeq.dashboard.made import graded, put_run, task

SENTENCE = "The truth counts one row twice."


async def explained_run(store):
    tasks = [task(0), task(1)]
    miss = await graded(tasks[0], "The answer is 17.")
    basis = basis_of(tasks[0], miss.answer, miss.correct, miss.score)
    said = {"step": 0, "quote": "is 17", "sentence": SENTENCE, "model": "m", "episode": miss.id}
    miss = miss.replace(explanation=Explanation(cause="doubtful_truth", basis=basis, **said))
    await put_run(store, "doubted", tasks, [miss, await graded(tasks[1], "The answer is 18.")])


def test_only_the_owner_and_a_labelled_triage_item_show_an_explanation(site):
    site.store(explained_run)
    for page in ("audit", "episodes/t0:alpha:0"):
        assert SENTENCE in site.get(f"/runs/doubted/{page}").text
    site.post("/api/runs/doubted/audits", size=2)
    for scope, total in (("audit", 2), ("all", 2), ("triage", 1)):
        link = site.link("doubted", scope, scope)
        assert site.get("/api" + link).json["total"] == total
        shown = []
        while code := site.get("/api" + link).json["next"]:
            views = (f"/api{link}/items/{code}", f"{link}/items/{code}?quick=unsure&grades=true")
            assert not any(SENTENCE in site.get(view).text for view in views)
            site.post(views[0], correct=False)
            shown += [SENTENCE in site.get(view).text for view in views]
        assert shown == [scope == "triage"] * 2 * total
