"""Answers that are not numbers, from the reply to the grade.

Each task lists replies that are clearly right, that are wrong, and that a reader could not be sure of.
"""

import pytest

TREES = ("oak", "ash", "elm", "yew")
LETTERED = ("A. oak", "B. ash", "C. elm", "D. yew")


def kind(question, truth, right=(), wrong=(), unsure=(), type="text", **fields):
    task = {"question": question, "truth": truth, "type": type, **fields}
    replies = {"right": right, "wrong": wrong, "unsure": unsure}
    return [pytest.param(task, it, verdict, id=it[:50]) for verdict in replies for it in replies[verdict]]


DATES = [
    *kind(
        "On which date did the ferry carry the most cars?",
        "2019-06-23",
        right=[
            *("23 June 2019", "June 23rd, 2019", "Answer: 23/06/2019", "Answer: 6/23/2019", "23.06.2019"),
            *("Answer: 23-Jun-2019", "Answer: Jun. 23, 2019", "2019/06/23", "Answer: 2019-06-23T00:00:00"),
            "The answer is Sunday, the 23rd of June 2019.",
            "The ferry carried the most cars on June 23, 2019, with 412 on board.",
            "The busiest date was **23 June 2019** (412 cars).",
            "The log runs from 2019-01-01 to 2019-12-31. The most cars crossed on 2019-06-23.",
            "It was on 23 June 2019.",
            "The peak came on 23 June 2019, while the fewest crossed on 2 February 2019.",
        ],
        wrong=[
            *("Answer: June 2019", "Answer: June 23", "Answer: 23 June 2018", "Answer: 2019-06-24"),
            "Answer: 2019-06-23 or 2019-06-24",
            "The fewest cars crossed on 23 June 2019. The most crossed on 4 August 2019.",
            "It was not on 23 June 2019.",
        ],
    ),
    *kind("When did the kiln open?", "2020-03-04", right=["4.3.2020"], unsure=["Answer: 03/04/2020"]),
    *kind("Which month was wettest?", "March 2021", right=["2021-03", "Mar 2021"], wrong=["2021-03-09"]),
    *kind("Which month was wettest?", "October", right=["Oct", "The wettest month was October."]),
    *kind(
        "When did it trip?", "2020-01-05 14:30", ["5 Jan 2020 at 2:30 pm"], ["5 Jan 2020", "2020-01-05 14:31"]
    ),
]
YES_NO = [
    *kind(
        "Is the gap between the two looms significant?",
        "yes",
        right=[
            *("Yes.", "**Yes** - p = 0.002.", "Answer: True", "Answer: Yes, it is significant.", "YES"),
            "With p = 0.002 and no outliers, the answer is yes.",
            "I ran a t-test, with no correction.\n\nSo yes, the gap is significant.",
            "Yes, although there is no gap in the night shift.",
            "No... wait, I swapped the groups. Yes.",
        ],
        wrong=[
            "No.",
            "No, p = 0.4.",
            "Answer: yes or no",
            "The gap is not significant.",
            "I cannot say yes.",
        ],
        unsure=["The gap is significant (p = 0.002).", "Maybe yes.", "Yes and no."],
    ),
    *kind(
        "Does any loom have missing readings?",
        "False",
        right=["No", "No, none does.", "The answer is no.", "I checked all 40 looms. No, they are complete."],
        wrong=["Yes, loom 4 has no readings in May.", "There is no way to tell.", "No idea."],
    ),
]
WORDS = [
    *kind(
        "Which city has the most ferries?",
        "Kansas City",
        right=["Answer: kansas city", "Kansas City has the most ferries."],
        wrong=["Answer: Kansas", "Kansas has the most ferries."],
        unsure=["Kansas"],
    ),
    *kind("Which towns have a pier?", "Cape Town, Durban", wrong=["Answer: Cape, Durban"], type="list"),
    *kind("Which city has the most piers?", "New York", right=["Answer: New York City"]),
    *kind("Which region has the most piers?", "North Region", right=["Answer: North"]),
    *kind(
        "Which harbour has the highest mean catch?",
        "São Vicente",
        right=[
            *("Sao Vicente", "Answer: São Vicente harbour", "The answer is São Vicente (41.2 t)."),
            "São Vicente has the highest mean catch.",
            "The harbour with the highest mean catch is São Vicente, at 41.2 tonnes.",
            "Based on the data, **São Vicente** has the largest mean catch, followed by Lagos.",
            "Lagos has the lowest mean catch, while São Vicente has the highest.",
            "The highest is São Vicente. Lagos has the second highest mean catch.",
            "Lagos has the highest price, but São Vicente has the highest mean catch.",
            "Highest mean catch: São Vicente",
            "The analysis shows that São Vicente had the highest mean catch (41.2 t).",
            "Lagos has the highest mean catch. Wait, that was the total. The highest mean is São Vicente.",
            "**Final answer:** São Vicente\n\nLagos came second.",
            "São Vicente.\n\nI averaged the catch for each harbour, and left out the blank rows.",
            "I averaged the catch for each harbour.\n\nSão Vicente",
        ],
        wrong=[
            "São Vicente has the lowest mean catch.",
            "São Vicente does not have the highest mean catch.",
            "Lagos has the highest mean catch, ahead of São Vicente.",
            "The highest mean catch is at Lagos, not São Vicente.",
            "São Vicente has the second highest mean catch.",
            "Answer: São Vicente or Lagos",
            "Answer: São Vicente (or Lagos)",
            "Answer: São Vicente and Lagos",
            "Answer: not São Vicente",
            "Lagos has a higher mean catch than São Vicente.",
            "Answer: São Vicente\n\nWait, I misread the table. The highest mean catch is at Lagos.",
        ],
        unsure=[
            "The highest might be São Vicente.",
            "If blanks are dropped, São Vicente has the highest mean catch.",
            "Lagos has the highest mean catch. São Vicente has the highest mean catch.",
            "São Vicente has the highest price.",
        ],
    ),
    *kind(
        "What is the most common payment method?",
        "credit_card",
        right=["Credit card is the most common payment method.", "The most common method is `credit_card`."],
        wrong=["The most common method is cash; credit card is the least common.", "card"],
    ),
    *kind(
        "Which shed makes the heavier cheeses?",
        "north",
        right=[
            "The north shed makes the heavier cheeses.",
            "The shed with the heavier cheeses is **north**.",
        ],
        wrong=["The north shed makes the lighter cheeses.", "Answer: north east"],
    ),
    *kind("Which store sold the most?", "Store 12", ["Store 12 sold the most.", "Answer: 12"], ["Store 21"]),
    *kind("Which plan has the lowest churn?", "B", ["Plan B has the lowest churn (4%)."], ["Plan A"]),
    *kind("Who scored the most goals?", "Ana de Souza", ["Ana de Souza scored the most goals, with 14."]),
    *kind("What type of variable is rainfall?", "continuous", ["Rainfall is a continuous variable."]),
    *kind("Which germ is commonest?", "C. difficile", ["The commonest germ is C. difficile."], ["C. jejuni"]),
    *kind("Which band is largest?", "65 or older", ["Answer: 65 or older"]),
    *kind(
        "Which is larger, York or New York?", "York", ["York is larger."], ["New York", "New York is larger."]
    ),
    *kind(
        "Is the trend rising or falling?",
        "falling",
        right=["The trend is falling.", "It is falling, not rising.", "Falling, by 2% a year."],
        wrong=["The trend is not falling.", "It is rising or falling."],
    ),
    *kind(
        "Do cats or dogs weigh more?", "cats", ["Cats weigh more than dogs."], ["Cats weigh less than dogs."]
    ),
    *kind("Which breed lays most?", "Sussex", ["Sussex hens lay most."], unsure=["Answer: Sussex Light"]),
    *kind("Which shop took most?", "Bakery", ["Bakeries took most, because bread is cheap."], ["Baker"]),
    *kind("Who is the top buyer?", "Ida Roos", ["The top buyer turns out to be Ida Roos."]),
    *kind("Which day has the most fires?", "Monday", ["The most fires occur on Monday.", "It's the Monday."]),
    *kind("What is the commonest crate?", "small", ["The commonest crate is small, taken by 40% of farms."]),
    *kind("Which grade?", "A", ["a"], ["A-", "A+"]),
    *kind("Is income skewed left or right?", "right-skewed", ["It is skewed to the right."], ["Left-skewed"]),
    *kind(
        "Which country?",
        "NL",
        ["Answer: the Netherlands", "Holland"],
        ["BE"],
        accept=("Netherlands", "Holland"),
    ),
]
LISTS = [
    *kind(
        "Which mills closed in winter?",
        "Arden, Brook, Cole and Sons",
        type="list",
        right=[
            *("Brook, Arden and Cole & Sons", "Answer: ['Brook', 'Cole and Sons', 'Arden']"),
            "Answer: **Arden**, **Brook** and **Cole and Sons**",
            "The mills that closed in winter are Arden, Brook, and Cole and Sons.",
            "Arden, Brook and Cole and Sons closed in winter.",
            "Only Arden, Brook and Cole and Sons closed in winter, well ahead of the frost.",
            "These mills closed in winter:\n\n- Arden\n- Brook\n- Cole and Sons",
            "Here is what I found.\n1. **Arden** (12 days)\n2. **Brook** - 9 days\n3. Cole and Sons",
            "Answer: 1) Arden 2) Brook 3) Cole and Sons",
        ],
        wrong=[
            *("Answer: Arden and Brook", "Answer: Arden, Brook, Cole and Sons, Dean"),
            "Answer: Arden, Brook or Cole and Sons",
            "Answer: Arden, Brook, Cole and Sons, as well as Dean",
            "Arden, Brook and Cole and Sons did not close in winter.",
            "Arden and Brook closed in winter, but Cole and Sons stayed open.",
            "These mills never closed:\n- Arden\n- Brook\n- Cole and Sons",
        ],
    ),
    *kind(
        "Rank the lakes from deepest to shallowest.",
        "Ness, Tay, Awe",
        type="list",
        right=[
            *("Ness > Tay > Awe", "Answer: Ness, then Tay, then Awe", "1. Ness\n2. Tay\n3. Awe"),
            "From deepest to shallowest: Ness, Tay, Awe.",
            "The ranking is Ness (230 m), Tay (150 m) and Awe (94 m).",
            "Answer: Ness, followed by Tay and Awe",
            "Answer:\n1. Ness: 230 m\n2. Tay: 150 m\n3. Awe: 94 m",
        ],
        wrong=["Awe, Tay, Ness", "Ness < Tay < Awe", "1. Tay\n2. Ness\n3. Awe", "Answer: Ness, Tay"],
    ),
    *kind(
        "Sort them, lowest first.",
        "b, a, c",
        ["b < a < c", "c > a > b"],
        ["b > a > c", "b, a, c (highest first)"],
        type="list",
    ),
    *kind("Which days?", "2021-03-05, 2021-04-09", ["April 9, 2021 and March 5, 2021"], type="list"),
    *kind("Which tools broke?", "saw, awl", ["Both the saw and the awl broke."], type="list"),
    *kind("Which tools?", "saw, awl", ["saw + awl", "awl | saw", "Answer: both saw and awl"], type="list"),
    *kind("Which are the top two, ranked?", "saw, awl", ["saw, awl"], ["awl, saw"], type="list"),
    *kind("Which lots?", "101, 202", ["Answer: 202 and 101"], ["Answer: 101 and 203"], type="list"),
]
OPTIONS = [
    *kind(
        "Which trees are native? Select all that apply.",
        "A, C",
        type="list",
        choices=LETTERED,
        right=[
            *("AC", "Answer: CA", "Answer: (A) and (C)", "Answer: oak, elm", "A, C", "$\\boxed{A, C}$"),
            *("Answer:\n- A. oak\n- C. elm", "Answer: A and C, but not B", "Options A and C are correct."),
            *("Oak and elm are native.", "Answer: a, c"),
            "B is an import. The correct answers are A and C.",
        ],
        wrong=["Answer: A", "Answer: ABC", "Answer: A or C", "A and C are not native.", "Answer: A, C and D"],
    ),
    *(
        case
        for choices in (TREES, LETTERED)
        for case in kind(
            "Which tree grows tallest?",
            "ash",
            type="multiple_choice",
            choices=choices,
            right=[
                "Ash grows tallest, at 31 m.",
                "Option A is tempting, but I'd pick B.",
                "The oak averages 22 m and the ash 31 m. I'm going with B.",
                "The answer is C. Hmm, wrong column: it's actually B.",
                "Answer: B, not A or C.",
                *("(A) reaches 22 m and (B) 31 m, so I am choosing B.", "I weighed A, and settled on B."),
                "I lean towards B, since A and C stop at 25 m.",
                "\\boxed{B}",
            ],
            wrong=[
                *("Answer: B or C", "Answer: B/C", "Answer: (B) or (D)", "Answer: B (or maybe A)"),
                "Answer: B (perhaps C)",
                *("Answer: B and C", "Answer: ash or elm", "It is not the ash.", "Answer: B, C"),
                "Option B is tempting, but I'll go with D.",
                "The ash is the shortest.",
            ],
            unsure=["The ash reaches 31 m.", "I looked at the ash first."],
        )
    ),
]
OFFER = " If there is no such thing, answer 'Not Applicable'."
NOT_APPLICABLE = [
    *kind(
        "What is the toll for bicycles?" + OFFER,
        "Not Applicable",
        right=[
            *("N/A", "Answer: not applicable", "**Not Applicable** - bicycles pay no toll."),
            "The tariff does not contain bicycles, so I cannot compute it.\n\nNot Applicable",
            "Bicycles ride free, so this is not applicable.",
            "The answer is Not Applicable, because the tariff has no such row.",
        ],
        wrong=["The toll is 2.50.", "'Not Applicable' would be wrong here. The toll for bicycles is 2.50."],
    ),
    *kind(
        "What is the toll for lane 4?" + OFFER,
        "4",
        type="numerical",
        right=["Not applicable to vans, but for cars the answer is 4."],
        wrong=["Not Applicable: lane 4 is closed."],
    ),
]


@pytest.mark.parametrize(
    ("task", "reply", "verdict"), [*DATES, *YES_NO, *WORDS, *LISTS, *OPTIONS, *NOT_APPLICABLE]
)
def test_grades_as_a_careful_reader_would(make_task, graded, task, reply, verdict):
    grading = graded(make_task(**task), reply)
    found = grading.answer, grading.grades["blind"].reason
    if verdict == "right":
        assert grading.correct and not grading.needs_review, found
    else:
        assert grading.needs_review if verdict == "unsure" else grading.correct is False, found


def test_a_list_of_a_thousand_ids_is_read_whole(make_task, graded):
    ids = [f"P-{number}" for number in range(1000)]
    task = make_task(", ".join(ids), "Which parts?", type="list")
    for form in ("Answer: {}", "<answer>{}</answer>", "The parts are {}."):
        assert graded(task, form.format(", ".join(ids[::-1]))).correct
        assert not graded(task, form.format(", ".join([*ids, "P-1000"]))).correct


def test_the_judge_may_read_a_yes_or_a_list_that_the_reply_spreads_out(make_task, graded, judge):
    polar = make_task("yes", "Did the yield rise?", type="text")
    assert graded(polar, "It went from 4 to 6 t.", ask=judge('{"answer": "yes"}')).correct
    several, reply = make_task("Tay, Awe", "Which froze?", type="list"), "Tay did. So did Awe, in a way."
    ask = judge('{"answer": "Tay, Ness"}', '{"answer": "Tay, Awe"}')
    assert graded(several, reply, ask=ask).correct and ask.attempts == [0, 1]
