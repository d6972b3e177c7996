import random

from common.wording import dollars, short_names, shorten, unstated_choices
from gradeq.report.formats import fill
from producer.problems import listed


def test_money_is_written_one_way_and_no_real_cost_looks_like_none():
    written = {0: "$0.00", 1.23e-7: "$0.00000012", 0.00004: "$0.00004", 0.05: "$0.05", 0.0512: "$0.051"}
    written |= {0.0999: "$0.10", 0.456: "$0.46", 1234.5: "$1,234.50"}
    assert {cost: dollars(cost) for cost in written} == written
    assert {cost: fill("{cost:usd}", {"cost": cost}) for cost in written} == written


def test_a_shortened_text_ends_before_a_number_that_it_cannot_hold():
    text = "1.5, -0.081e-3, 7 and more"
    assert {shorten(text, length) for length in range(6, 17)} == {
        "1.5, …",
        "1.5, -0.081e-3…",
        "1.5, -0.081e-3,…",
    }
    assert shorten(text, 10, whole_numbers=False) == "1.5, -0.0…"


def test_a_shortened_name_keeps_what_tells_it_from_the_others():
    llama = "meta-llama/Llama-3.1-{}-Instruct/{}+nudge-off"
    names = [llama.format(*each) for each in (("70B", "fp8"), ("70B", "bf16"), ("8B", "fp8"))]
    assert list(short_names([*names, "gpt-4o"], 20).values()) == [
        "meta-llama…70B…fp8…",
        "meta-llama…70B…bf16…",
        "meta-llama…8B…fp8…",
        "gpt-4o",
    ]
    nudged = [f"gpt-4o-2024-08-06+lambda+nudge-{mode}+knowledge-off" for mode in "ab"]
    assert list(short_names(nudged, 20).values()) == ["gpt-4o-2024…nudge-a…", "gpt-4o-2024…nudge-b…"]


def test_a_message_tells_apart_names_that_differ_at_the_end():
    message = listed(f"{'long-' * 14}{end}" for end in ("first", "second"))
    assert message.count("…") == 2
    assert "first" in message and "second" in message


def test_shortened_names_never_look_the_same():
    draw = random.Random(0)
    for _ in range(300):
        names = {"".join(draw.choices("aab1-/.…", k=draw.randrange(30))) for _ in range(12)}
        names |= {f"{'x' * 20}{digit}{'x' * 20}" for digit in "12"}
        length = draw.randrange(1, 20)
        short = short_names(names, length)
        assert len(set(short.values())) == len(names)
        assert all(short[name] == name for name in names if len(name) <= length)


def test_options_are_listed_only_where_the_question_does_not_name_them():
    lettered = "Which is more likely?\nA. x causes y\nB. y causes x"
    for choices in ((), ("a", "b"), ("(A)", "(B)"), ("A. x causes y", "B. y causes x"), ("x causes y",)):
        assert not unstated_choices(lettered, choices)
    assert not unstated_choices('Is it ordinal? Answer with "Yes" or "No".', ("yes", "no"))
    assert unstated_choices(lettered, ("a", "b", "c")) == ("a", "b", "c")
    assert unstated_choices("Are they independent?", ("dependent", "independent"))
