"""A document as one HTML page, with its charts inside it."""

import base64
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from folkwalk.evaluation.document import Chart, Document
from folkwalk.evaluation.plots import Painter


def render(document: Document) -> str:
    sections = document.sections()
    painter = Painter([chart for section in sections for chart in section.charts])

    def picture(charts: Sequence[Chart]) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(painter.draw(charts, 'svg')).decode()}"

    source = files("folkwalk.evaluation").joinpath("page.html.jinja").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page: str = template.render(
        headline=document.headline(),
        findings=document.findings(),
        sections=sections,
        picture=picture,
    )
    return page
