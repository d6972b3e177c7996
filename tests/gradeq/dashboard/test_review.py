"""Labels and their history."""

from common.queues import deletion
from common.records.labels import Label, current_labels
from gradeq.folders.run_folder import RunFolder
from tests.gradeq.dashboard.made import graded, plain_run, put_run, step, task
from tests.support.processes import until


def label_next(site, link, **said):
    code = site.get("/api" + link).json["next"]
    site.post(f"/api{link}/items/{code}", **said)
    return code


def test_undo_walks_back_by_adding_to_the_history(site):
    site.store(lambda store: plain_run(store, "undone"))
    link = site.link("undone", "ann")
    codes = [label_next(site, link, correct=True, snippet_verdict=False, note="first") for _ in range(2)]
    assert [site.post(f"/api{link}/undo")["next"] for _ in codes] == codes[::-1]
    assert site.ask("POST", f"/api{link}/undo").status == 400
    assert site.get(f"/api{link}/items/{codes[0]}").json["last_label"]["note"] == "first"
    assert site.get("/api/runs/undone/calibration").json == {}

    label_next(site, link, correct=False, snippet_verdict=True)
    history = site.get("/api/runs/undone/labels").json["labels"]
    assert [each["correct"] for each in history] == [True, True, None, None, False]
    assert history[-1]["snippet_verdict"] is False, "the transcript had been seen by then"


def test_undoing_a_settlement_brings_back_the_settlers_own_label(site):
    site.store(lambda store: plain_run(store, "settled", right=1, wrong=0))
    label_next(site, site.link("settled", "ann"), correct=True)
    label_next(site, site.link("settled", "bo"), correct=False)
    link = site.link("settled", "ann", "disputes")

    def people():
        found = site.get("/api/runs/settled/calibration").json["person"]
        return found["labelled"], found["disputed"], found["reviewers"][0]["agree"]

    label_next(site, link, correct=False)
    assert people() == (1, 0, 0)
    site.post(f"/api{link}/undo")
    assert people() == (0, 1, 0)


def test_a_settlement_that_an_earlier_release_undid_stays_undone(site):
    site.store(lambda store: plain_run(store, "earlier", right=1, wrong=0))
    own = Label(episode_id="t0:alpha:0", reviewer="ann", by="person", correct=True, rtol=0.03, time=1)
    history = [
        own,
        own.replace(reviewer="bo", correct=False),
        own.replace(settles=True, time=2),
        own.replace(time=3),
    ]
    site.store(lambda store: store.add_labels("earlier", history))
    assert site.get("/api" + site.link("earlier", "ann", "disputes")).json["labelled"] == 0
    assert site.get("/api/runs/earlier/calibration").json["person"]["tied"] == 1


def test_undoing_a_change_brings_back_the_label_and_the_scores_before_it(site):
    site.store(lambda store: plain_run(store, "changed", right=1, wrong=0))
    link = site.link("changed", "ann")
    item = f"/api{link}/items/{label_next(site, link, correct=True, note='first', steps={'0': 1})}"
    site.post(item, correct=False, steps={"0": 0})

    def standing():
        history = site.store(lambda store: store.labels("changed"))
        return [label.verdict for steps in (False, True) for label in current_labels(history, steps=steps)]

    assert standing() == [False, 0]
    assert site.post(f"/api{link}/undo")["message"] == "Took back your label “Wrong” on episode 1."
    assert standing() == [True, 1]
    site.post(f"/api{link}/undo")
    assert standing() == []


def test_who_has_been_given_the_grades_is_not_blind_by_any_link_or_sheet(site):
    site.store(lambda store: plain_run(store, "shown", right=1, wrong=0))
    link = site.link("shown", "ann")
    assert site.get(f"/api{link}/items/{label_next(site, link, correct=False)}").json["revealed"]["correct"]
    sheet = site.gradeq.folder / "shown.csv"
    sheet.write_text("episode,label,reviewer\nt0:alpha:0,true,ANN\nt0:alpha:0,false,bo\n")
    done = site.gradeq("labels", "import", "shown", sheet, "--by", "person")
    assert "Reviewers disagree on 1 episode: t0:alpha:0" in " ".join(done.stderr.split())
    label_next(site, site.link("shown", "Ann", "disputes"), correct=True)
    history = site.get("/api/runs/shown/labels").json["labels"]
    assert [(each["reviewer"], each["blind"]) for each in history] == [
        ("ann", True),
        ("ann", False),
        ("bo", True),
        ("ann", False),
    ]


def test_the_dashboard_has_the_no_nudge_rows_of_the_report(site):
    async def make(store):
        tasks = [task(number) for number in range(4)]
        nudged = [["Let me think.", step(1, reply, kind="nudge")] for reply in ("The mean is 3.", "No idea.")]
        said = [*nudged, ["The mean is 3."], ["The mean is 9."]]
        await put_run(store, "nudged", tasks, [await graded(a, *b) for a, b in zip(tasks, said, strict=True)])

    site.store(make)
    link = site.link("nudged", "ann")
    for _ in range(4):
        label_next(site, link, correct=True)
    shown = site.get("/api/runs/nudged/calibration").json
    assert [shown["person"]["graders"][name]["tp"] for name in ("blind", "blind_no_nudge")] == [2, 1]
    assert shown == site.get("/runs/nudged/files/summary.json").json["calibration"]


def test_the_triage_list_holds_the_uncertain(site):
    site.store(lambda store: plain_run(store, "triaged", right=4, wrong=2))
    assert site.get("/api" + site.link("triaged", "ann", "triage")).json["total"] == 2


def test_a_label_beats_one_from_a_clock_that_ran_ahead(site):
    site.store(lambda store: plain_run(store, "ahead", right=1, wrong=0))
    future = Label(episode_id="t0:alpha:0", reviewer="ann", by="person", correct=True, rtol=0.03, time=4e9)
    site.store(lambda store: store.add_labels("ahead", [future]))
    assert site.post(f"/api{site.link('ahead', 'ann')}/undo")["labelled"] == 0


def test_a_step_takes_only_scores_of_the_scale(site):
    site.store(lambda store: plain_run(store, "scored"))
    link = site.link("scored", "ann")
    item = f"/api{link}/items/{site.get('/api' + link).json['next']}"
    for steps in ({"0": 0.7}, {"1": 1}, {"-1": 1}):
        assert site.ask("POST", item, {"correct": True, "steps": steps}).status == 400
    assert site.get("/api/runs/scored/labels").json["labels"] == []


def test_a_label_during_a_regrade_is_told_to_try_again(site):
    site.store(lambda store: plain_run(store, "regrading", right=1, wrong=0))
    link = site.link("regrading", "ann")
    item = f"/api{link}/items/{site.get('/api' + link).json['next']}"
    assert "Try again" not in site.ask("GET", item + "0").text
    regrade = {"run": "regrading", "statuses": {"graded": True}, "episodes": ["t0:alpha:0"]}
    site.store(lambda store: store.connection.script("requeue", regrade))
    until(lambda: site.get("/api" + link).json["total"] == 0)
    assert "is being graded, so it may come back" in site.ask("POST", item, {"correct": True}).text
    site.store(lambda store: deletion.delete(store, "regrading"))


def test_labels_survive_regrading_export_and_import_and_links_go_with_the_run(site):
    site.store(lambda store: plain_run(store, "kept", right=1, wrong=0))
    link = site.link("kept", "ann")
    label_next(site, link, correct=True, answer="3")
    before = site.get("/api/runs/kept/labels").json
    site.gradeq("regrade", "kept", "--rtol", "0.1")
    until(lambda: site.get("/api/runs/kept").json["rules"]["rtol"] == 0.1)
    site.store(lambda store: deletion.delete(store, "kept"))
    assert not site.redis.client.keys("gq:run:kept:*")
    site.gradeq("import", "runs/kept")
    assert site.get("/api/runs/kept/labels").json == before
    assert before["labels"][0]["rtol"] == 0.03
    assert site.get("/api/runs/kept/calibration").json["person"]["graders"]["final"]["tp"] == 1
    assert site.ask("GET", link).status == 404


def test_after_a_regrade_the_dashboard_and_the_report_give_the_same_figures(site):
    async def make(store):
        tasks = [task(0), task(1)]
        episodes = [await graded(tasks[0], "The mean is 3."), await graded(tasks[1], "The mean is 3.12.")]
        await put_run(store, "loosened", tasks, episodes)

    def label(number, answer, correct):
        said = {"answer": answer, "correct": correct, "rtol": 0.03, "time": 1}
        return Label(episode_id=f"t{number}:alpha:0", reviewer="ann", by="person", **said)

    site.store(make)
    site.store(lambda store: store.add_labels("loosened", [label(0, "3", True), label(1, "3.12", False)]))
    assert site.get("/api/runs/loosened/calibration").json["person"]["variants"][0]["accuracy"] == 0.5
    site.gradeq("regrade", "loosened", "--rtol", 0.05)
    # The dashboard's report must leave out a label that its pages cannot see.
    unseen = label(0, "4", False).replace(reviewer="bo")
    RunFolder(site.gradeq.folder / "runs/loosened").add([unseen], [])

    shown = site.get("/api/runs/loosened/calibration").json
    summary = site.get("/runs/loosened/files/summary.json").json
    assert shown["person"]["variants"][0]["accuracy"] == 1
    assert shown == summary["calibration"]
    [headline] = site.get("/api/runs/loosened").json["variants"]
    assert headline == {name: summary["variants"][0][name] for name in headline}
