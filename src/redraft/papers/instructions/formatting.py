"""Changes of form, which `auto` makes with no call. None adds, drops or reorders a word."""

import re

from redraft.formats import counting

_HEADING = re.compile(r"\A\s*(?:#+ )?[*<\"“ ]*(?P<title>[^\n]{1,100}?)[*>\"” ]*(?=\n)")
_LEAD_IN = re.compile(r".*:\**|#+ .*")
_PAIRED_MARKS = (set("*"), set("<>"), set('"“”'))
_LONGEST_TITLE = 12


def quoted(text: str) -> str:
    text = text.strip()
    is_one_quotation = text[:1] in '"“' and text[-1:] in '"”' and "”" not in text[:-1]
    inner = text[1:-1] if is_one_quotation else text
    opens_only = inner.startswith('"') and inner.count('"') == 1
    return f'"{inner[opens_only:]}"'


def with_bracketed_title(text: str) -> str:
    """A first line that is a title already, in double angle brackets."""
    heading = _HEADING.match(text)
    if not heading or heading["title"].endswith((".", ",", ":")):
        return text
    is_an_item = counting.bullets(heading[0]) or heading["title"].startswith("|")
    if is_an_item or len(counting.words(heading["title"])) > _LONGEST_TITLE:
        return text
    # A mark at its edge may have its partner inside, as in: **Tea** and cake
    around = heading[0].replace(heading["title"], "", 1)
    if not (around.strip() or re.match(r"\n[ \t]*\n", text[heading.end() :])):
        return text  # the first line of a wrapped paragraph
    if any(marks & set(around) and marks & set(heading["title"]) for marks in _PAIRED_MARKS):
        return text
    return f"<<{heading['title']}>>{text[heading.end() :]}"


def divided(text: str, divider: str) -> str:
    """The paragraphs that it has, with `divider` between them and nowhere else.

    A lead-in or a heading is no paragraph of its own, and stays with what follows it.
    """
    parts = map(str.strip, re.split(r"\n\s*\n|(?<!\S)\*{3,}[ \t]*\n", text))
    blocks = [part for part in parts if part.strip("*-_= \n")]  # the others are dividers
    if not all(map(counting.words, blocks)):  # such as emoji, which belong to no one paragraph
        return text
    pieces = []
    for block in blocks:
        pieces += [block, "\n\n" if _LEAD_IN.fullmatch(block) else f"\n\n{divider}\n\n"]
    return "".join(pieces[:-1])
