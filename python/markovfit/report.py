"""The pictures and the page of `--report`."""

from __future__ import annotations

import html
from dataclasses import dataclass, field

from markovfit import _native
from markovfit.options import Path


@dataclass(frozen=True)
class Picture:
    """An SVG picture, which a notebook shows."""

    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: Path) -> None:
        """Writes it as an SVG file."""
        _native.write_text(path, self.svg)


class Report:
    """A self-contained page about a fit, which a notebook shows.

    Attributes:
        html: The page.
        pictures: The pictures of each section that the fit has: `"model"`, `"lengths"`,
            `"waiting"`, `"convergence"` and `"size"`.
    """

    def __init__(self, page: str, sections: list[tuple[str, list[str]]]) -> None:
        self.html = page
        self.pictures = {name: [Picture(svg) for svg in own] for name, own in sections if own}

    def __repr__(self) -> str:
        return f"<Report with pictures of {', '.join(self.pictures)}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's style out of the notebook.
        style = "width:100%;height:800px;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="{style}"></iframe>'

    def save(self, path: Path) -> None:
        """Writes the page."""
        _native.write_text(path, self.html)
