"""Read HTML as the text that it shows. A text that merely quotes a tag is left as it is."""

import html
import re
from collections.abc import Sequence
from functools import lru_cache
from html.parser import HTMLParser

from sketchcore.text.titles import TITLE_END

# These flow within a line, and may begin in mid-word. Every other element sets its text apart.
_INLINE = frozenset("abbr b bdi big code del em font i ins kbd mark s small span strong sub sup tt u var wbr".split())
_BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure footer
    form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol p pre section summary table tbody title tr ul""".split()
)
_FORMATS = frozenset("a b br em font h1 h2 h3 h4 h5 h6 i img li ol p strong u ul".split())
_UNSEEN = frozenset("script style template noscript svg iframe".split())
_VOID = frozenset("area base br col embed hr img input link meta source track wbr".split())
_NAMES = "|".join(sorted(_INLINE | _BLOCKS | _UNSEEN | _VOID | {"a", "td", "th", "label", "button", "o:p"}))

_OPENING = re.compile(
    rf"[\s\ufeff]*+(?:<\?xml[^<>]*+>\s*+)?(?:<!--.{{0,2000}}?-->\s*+){{0,8}}+"
    rf"<(?:(?P<page>!doctype\s+html)|(?:{_NAMES})(?:(?P<attributes>\s[^<>=]*+=)[^<>]*+|\s*+/?)>(?P<nested>\s*+<)?)",
    re.IGNORECASE | re.DOTALL,
)
_END = re.compile(rf"<(?:/(?:{_NAMES})\s*+|br\s*+/?)>", re.IGNORECASE)
# What a writer puts within prose: a link, emphasis or a paragraph around some words, or a break that touches one.
_FORMATTING = re.compile(
    r"<(?:(a|b|i|u|em|strong|span|font|p|li|h[1-6])(?:\s[^<>]*+)?>[^<>]++</\1>|(?<=[^\s`'\"(]<)br\s*+/?>)",
    re.IGNORECASE,
)
# A quick first look, which passes over mail with its <ann@example.org>.
_TAG = re.compile(r"<(?:[/!]|[a-zA-Z][a-zA-Z0-9]{0,9}+[\s/>])")
_CODE = re.compile(r"`++[^`]*+`++|\{(?:code|noformat)[^{}]*+\}.*?(?:\{(?:code|noformat)\}|\Z)", re.DOTALL)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_ENDS_OF_A_PAGE, _LONGEST_MATCH = 3, 40
_character = lru_cache(maxsize=1024)(html.unescape)


def shown_texts(texts: Sequence[str], addresses: bool = False) -> list[str]:
    return [shown_text(text, addresses) if "<" in text or "&" in text else text for text in texts]


def shown_text(text: str, addresses: bool = False) -> str:
    """With `addresses`, those of links and images are shown too.

    >>> shown_text('<p>Caf&eacute; <b>m</b>enu</p><script>track()</script>').split()
    ['Café', 'menu']
    >>> shown_text("A <div> ignores its width")
    'A <div> ignores its width'
    """
    if _holds(text, "<", _TAG):
        title, separator, body = text.partition(TITLE_END)
        if separator:
            return _shown(title, addresses).replace("\n", " ") + separator + _shown(body, addresses)
        return _shown(text, addresses)
    return _unescaped(text)


def _is_page(text: str, ends: bool) -> bool:
    """Whether it is written in tags from its start, or from its second line on. `ends` if any tag in it does."""
    if opening := _OPENING.match(text):
        # A tag that opens a sentence is followed by a space, and is never closed.
        is_quoted = not ends and text[opening.end() : opening.end() + 1] == " "
        if opening["page"] or (opening["attributes"] and not is_quoted):
            return True
        if text.rstrip().endswith(">") if ends else opening["nested"]:
            return True
    if not ends:
        return False
    prose = _CODE.sub(" ", text)
    rest = prose.partition("\n")[2]
    is_tagged = opening or (_OPENING.match(rest) and rest.rstrip().endswith(">"))
    return bool(is_tagged) and len(_END.findall(prose)) >= _ENDS_OF_A_PAGE


def _shown(text: str, addresses: bool) -> str:
    ends = bool(_END.search(text))
    is_page = _is_page(text, ends)
    if not (is_page or (ends and _FORMATTING.search(_CODE.sub(" ", text)))):
        return _unescaped(text)
    parser, first_tag = (_Page if is_page else _Prose)(addresses), text.index("<")
    # References are escaped and read afterwards, because the parser raises on one with thousands of digits.
    parser.feed(text[first_tag:].replace("&", "&amp;"))
    parser.close()
    return _unescaped(text[:first_tag] + "".join(parser.pieces)).strip()


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: _character(entity[0]), text) if _holds(text, "&", _ENTITY) else text


def _holds(text: str, sign: str, pattern: re.Pattern[str]) -> bool:
    """Finding the sign with which a short pattern begins is many times quicker than searching for the pattern."""
    first = text.find(sign)
    return first >= 0 and bool(pattern.search(text, first, text.rfind(sign) + _LONGEST_MATCH))


class _Page(HTMLParser):
    """Gathers the visible text, a block to a line.

    The standard parser builds no tree, so deep or broken nesting takes linear time. In lxml and lexbor it is quadratic.
    """

    def __init__(self, addresses: bool) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._addresses = addresses
        self._hidden_by, self._hidden_from, self._hidden_depth = "", 0, 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        self._set_apart(tag)
        if self._hidden_depth:
            self._hidden_depth += tag == self._hidden_by
        elif tag not in _VOID and (
            tag in _UNSEEN or "hidden" in attributes or _HIDING.search(attributes.get("style") or "")
        ):
            self._hidden_by, self._hidden_from, self._hidden_depth = tag, len(self.pieces), 1
        for name in ("alt", "href", "src") if self._addresses else ("alt",):
            if value := attributes.get(name):
                self.pieces.append(f" {value} ")

    def handle_endtag(self, tag: str) -> None:
        # Hidden text goes only now, so that an element that is never closed does not take the rest of the page with it.
        if self._hidden_depth and tag == self._hidden_by:
            self._hidden_depth -= 1
            if not self._hidden_depth:
                del self.pieces[self._hidden_from :]
        self._set_apart(tag)

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.pieces.append(data.replace("\n", " "))

    def _set_apart(self, tag: str) -> None:
        if tag not in _INLINE:
            self.pieces.append("\n" if tag in _BLOCKS else " ")


class _Prose(_Page):
    """Plain text with some formatting. Any other tag in it is being talked about, as in `List<String>`."""

    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _FORMATS or (tag in ("span", "div") and "style" in dict(attrs)):
            super().handle_starttag(tag, attrs)
        else:
            self.pieces.append(self.get_starttag_text() or "")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)
