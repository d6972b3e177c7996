"""Keeps the figures that a cell shows, saves or leaves open."""

from __future__ import annotations

import base64
import functools
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_FIGURES, _MAX_BYTES = 8, 1 << 20
_DPI, _LONGEST_SIDE = 80, 1600
_ROOMY = (6, 4)
"""Inches."""


def is_figure(image: bytes) -> bool:
    """Whether it can be kept with a step."""
    return image.startswith(b"\x89PNG") and len(image) <= _MAX_BYTES


class Gallery:
    def __init__(self) -> None:
        self.pyplot: Any = None
        self.images: dict[object, bytes] = {}

    def install(self, pyplot: Any) -> None:
        self.pyplot = pyplot
        save = pyplot.Figure.savefig

        @functools.wraps(save)
        def savefig(figure: Any, fname: Any, *args: Any, **kwargs: Any) -> None:
            save(figure, fname, *args, **kwargs)
            if isinstance(fname, (str, os.PathLike)):
                with suppress(OSError):
                    self._keep(figure, Path(fname).read_bytes())

        # pyplot sets attributes on its `show`, which a bound method would not allow.
        pyplot.show = lambda *_, **__: self.show()
        pyplot.Figure.show = lambda figure, *_, **__: self.take(figure) and None
        pyplot.Figure.savefig = savefig

    def take(self, value: Any) -> bool:
        """Keep `value` if it is a figure. One that the cell has saved is not drawn a second time."""
        if not (self.pyplot and isinstance(value, self.pyplot.Figure)):
            return False
        if _identity(value) not in self.images and len(self.images) < MAX_FIGURES and value.get_axes():
            image = io.BytesIO()
            dpi = min(_DPI, _LONGEST_SIDE / max(value.get_size_inches()))
            # A small figure has no room for its labels. Measuring them costs a second drawing.
            width, height = value.get_size_inches()
            fit = "tight" if width < _ROOMY[0] or height < _ROOMY[1] else None
            value.savefig(image, format="png", dpi=dpi, bbox_inches=fit)
            self._keep(value, image.getvalue())
        return True

    def show(self) -> None:
        if self.pyplot and (numbers := self.pyplot.get_fignums()):
            try:
                for number in numbers:
                    self.take(self.pyplot.figure(number))
            finally:
                self.pyplot.close("all")

    def finish(self) -> list[str]:
        with suppress(Exception):
            self.show()
        images, self.images = self.images, {}
        return [base64.b64encode(image).decode() for image in images.values()]

    def _keep(self, figure: object, image: bytes) -> None:
        if is_figure(image) and len(self.images) < MAX_FIGURES:
            self.images[_identity(figure)] = image


def _identity(figure: Any) -> object:
    """A figure that is cleared and used again counts as another."""
    return (figure, *figure.get_axes())


gallery = Gallery()
