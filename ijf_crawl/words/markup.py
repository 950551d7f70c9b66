"""Which tags stand within a word, as in `<b>T</b>amarack`, and which part two words."""

import html
import re

_FORMATTING = "b|i|u|em|strong|mark|span|font|small|big|wbr|nobr|tt|bdi|bdo|o:p"
_INLINE = (
    rf"(?:/?(?i:{_FORMATTING}|a|abbr|acronym|cite|code|dfn|kbd|samp|time|var)(?:[\s/][^<>]*+)?|!--[^<>]*+(?<=--))>"
)
#: Tags that take no room, with text close up on both sides. It lacks the first `<`, for which a pattern scans quickly.
IN_TEXT = rf"(?<=[^\s>]<){_INLINE}(?:<{_INLINE})*+(?=\w|[^\s<]\S)"
# A style sheet often sets these apart: a label and its value, the links of a menu, and words for screen readers.
_SET_APART = re.compile(
    r"</.*<(?:a[\s>]|[^>]*\bclass\s*=)|display\s*:\s*+(?!inline\s*[;\"'])"
    r"|class\s*=[^=>]*(?:sr-only|hidden|hide|inv|reader|offscreen|label|badge|block)",
    re.IGNORECASE | re.DOTALL,
)
_LONGEST_ENTITY, _LONGEST_TAGS = 10, 2000
_FORMATTING_TAGS = re.compile(rf"(?:</?(?:{_FORMATTING})(?:\s+[\w-]+=[^<>]*+|\s*/)?>)++", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{2,8};")


def is_within_word(tags: re.Match[str]) -> bool:
    """Where that is in doubt the words stay apart, so that each can be found."""
    text, start, end = tags.string, tags.start(), tags.end()
    if end - start > _LONGEST_TAGS:
        return False
    before = html.unescape(text[max(0, start - _LONGEST_ENTITY) : start])[-1:]
    after = html.unescape(text[end : end + _LONGEST_ENTITY])[:1]
    if not (before.isalnum() and after.isalnum()):
        return not _SET_APART.search(tags[0])
    if before.isdigit() != after.isdigit() or (after.isupper() and not before.isupper()):
        return False
    return not _SET_APART.search(tags[0]) and (after.islower() or not re.search("</[^>]*><[^/]", tags[0]))


def without_formatting(value: str) -> str:
    """A cell or a JSON value as it was meant to be shown, without tags such as `<b>` or entities such as `&amp;`."""
    if "<" in value:
        value = _FORMATTING_TAGS.sub(lambda tags: "" if is_within_word(tags) else " ", value)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), value) if "&" in value else value
