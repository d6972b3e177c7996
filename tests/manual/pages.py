"""The manual, as a Markdown parser reads it."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))}

NOT_RUN = ("sh online", "sh docker", "sh setup", "sh slow")
"""Fences of blocks that need the network or a key, an engine, an installation, or minutes."""


def tokens(page):
    parsed = MarkdownIt("commonmark").enable("table").parse(PAGES[page].read_text("utf-8"))
    return [each for token in parsed for each in (token, *(token.children or ()))]


def blocks(page, *fences):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in fences]


def code_spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
