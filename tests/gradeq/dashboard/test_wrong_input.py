"""Whatever is wrong with a request, the answer is in words."""

import re

from playwright.sync_api import expect
from pydantic import ValidationError

from gradeq.dashboard import routes
from gradeq.dashboard.replies import Input, mistakes
from tests.gradeq.dashboard.made import plain_run

WRONG = ("", " ", "\u200b\n", "x" * 20_000, -1, 0.3, 10**30, True, None, [[]], {"x": "y"}, {"0": 0.3})
INTERNALS = re.compile(r"pattern|[\^\\$]|function-|constrained-|\w\[|\.\[|String should|Input should")


def kinds(base=Input):
    return [each for kind in base.__subclasses__() for each in (kind, *kinds(kind))]


def test_no_field_of_any_route_is_refused_with_a_pattern_or_a_validators_name():
    said = set()
    for kind in kinds():
        for given in (*WRONG, *({field: value} for field in (*kind.model_fields, "x") for value in WRONG)):
            try:
                kind.model_validate(given)
            except ValidationError as error:
                said.add(mistakes(error))
    assert routes.TABLES and len(said) > 50
    assert not [each for each in said if INTERNALS.search(each)]


def test_a_form_and_an_address_are_refused_in_words(site, visitor):
    site.store(lambda store: plain_run(store, "mistaken"))
    page = visitor(f"{site.url}/runs/mistaken/audit")
    page.get_by_label("Reviewer's name").fill("   ")
    page.keyboard.press("Enter")
    expect(page.locator("#notice.warning")).to_contain_text("reviewer")
    assert not INTERNALS.search(page.locator("#notice").inner_text())
    assert page.goto(f"{site.url}/runs/mistaken?result=maybe&page=x").status == 400
    expect(page.locator("main")).to_contain_text("page should be a valid integer.")
    assert not INTERNALS.search(page.locator("main").inner_text())
