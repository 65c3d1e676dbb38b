"""Turns a page of Markdown into HTML that keeps to the site's policy, with GitHub's anchors."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])

# With raw HTML off, only the parser writes these. What scrolls must take the keyboard's focus.
_FRAMES = {
    "<table>": '<div class="scroll" role="group" aria-label="Table" tabindex="0"><table>',
    "</table>": "</table></div>",
    "<pre>": '<pre tabindex="0">',
}


@dataclass(frozen=True)
class Article:
    title: str
    sections: Sequence[tuple[str, str]]
    """The anchor and the text of each heading of the second level."""
    html: Markup


@lru_cache(maxsize=256)
def article(source: str, base: str) -> Article:
    """`base` is the address of the folder that holds the page."""
    tokens = _PARSER.parse(source)
    headings, taken = [], Counter[str]()
    for number, token in enumerate(tokens):
        if token.type == "heading_open":
            text = "".join(child.content for child in tokens[number + 1].children or ())
            name = slug(text)
            anchor = f"{name}-{taken[name]}" if taken[name] else name
            taken[name] += 1
            token.attrSet("id", anchor)
            headings.append((token.tag, anchor, text))
        elif token.attrs.pop("style", None) == "text-align:right":
            token.attrSet("class", "number")
        elif token.children:
            _relink(token.children, base)
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    for bare, framed in _FRAMES.items():
        html = html.replace(bare, framed)
    title = next((text for tag, _, text in headings if tag == "h1"), "")
    sections = [(anchor, text) for tag, anchor, text in headings if tag == "h2"]
    return Article(title, sections, Markup(html))


def slug(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _relink(inline: Sequence[Token], base: str) -> None:
    """What the site does not hold, a file outside the folder or a remote image, becomes text."""
    is_held = True
    for token in inline:
        if token.type == "link_open":
            address = _address(str(token.attrs["href"]), base)
            is_held = address is not None
            token.attrs["href"], token.hidden = address or "", not is_held
        elif token.type == "link_close":
            token.hidden = not is_held
        elif token.type == "image":
            address = _address(str(token.attrs["src"]), base)
            if address and address.startswith(f"{base}/"):
                token.attrs["src"] = address
            else:
                token.type = "text"


def _address(target: str, base: str) -> str | None:
    parts = urlsplit(target)
    if parts.scheme or parts.netloc or not parts.path:
        return target
    if parts.path.startswith(("/", "../")):
        return None
    path = parts.path.removeprefix("./").removesuffix(".md")
    return parts._replace(path=f"{base}/{path}").geturl()
