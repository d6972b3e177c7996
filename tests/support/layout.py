"""What must hold of every page on any screen, checked in the browser that shows it."""

from pathlib import Path

PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
_FAULTS = Path(__file__).with_suffix(".js").read_text()


def layout_faults(page):
    """What is wrong with the page at its present size, each in a sentence."""
    return page.evaluate(_FAULTS)


def check_layout(page, sizes=(PHONE, DESKTOP)):
    """The page does not scroll sideways, its plots fit, and no number is cut off or out of sight."""
    before = page.viewport_size
    for size in sizes:
        page.set_viewport_size(size)
        assert not (faults := layout_faults(page)), f"{page.url} at {size['width']} px: {faults}"
    page.set_viewport_size(before)
