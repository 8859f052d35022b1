"""Fills the templates of the page and of a notebook's view. Whatever is put into them is escaped."""

import base64
import io
import re
from typing import Any

import jinja2
from markupsafe import Markup, escape
from matplotlib.figure import Figure
from PIL import Image

from sim.reports.tables import needed_width

MOST_IMAGE_BYTES = 400_000
QUALITIES = (85, 60, 35, 10)
NUMBER = r"[-+]?\d[\d.]*(?:e[-+]\d+)?"


def filled(template: str, **values: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("sim", "reports"), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "with_code": _with_code,
        "with_whole_numbers": _with_whole_numbers,
        "needed_width": needed_width,
    }
    return environment.get_template(template).render(values)


def png_of(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", **options)
    return buffer.getvalue()


def embedded(png: bytes) -> str:
    """Gives an address that holds the image itself, so that a page needs no other file.

    A map of many nodes is too large as a PNG. It loses as little of its quality as makes it fit.
    """
    if len(png) <= MOST_IMAGE_BYTES:
        return f"data:image/png;base64,{base64.b64encode(png).decode()}"
    image = Image.open(io.BytesIO(png)).convert("RGB")
    for quality in QUALITIES:
        buffer = io.BytesIO()
        image.save(buffer, "webp", quality=quality, method=2)
        if buffer.tell() <= MOST_IMAGE_BYTES:
            break
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _with_code(text: str) -> Markup:
    """Escapes a text, and then sets what stands between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(_with_whole_numbers(text))))


def _with_whole_numbers(text: str) -> Markup:
    """Escapes a text, and then keeps a browser from breaking a line within 1e-05 or 2.1 ± 0.4."""
    return Markup(re.sub(rf"{NUMBER} ± {NUMBER}|{NUMBER}e-\d+", r'<span class="whole">\g<0></span>', str(escape(text))))
