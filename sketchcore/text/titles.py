"""A title travels in front of its text, so that whatever takes a text also takes a titled one."""

TITLE_END = "\x1e"  # ASCII's record separator


def with_title(title: str | None, text: str) -> str:
    """The text to hash or compare for a document with this title.

    >>> with_title("Paper\\njam", "It stops").split(TITLE_END)
    ['Paper jam', 'It stops']
    """
    return f"{' '.join(title.split())}{TITLE_END}{text}" if title else text
