"""What a file says of its own encoding. Each loader decides what to do where it says nothing."""

import codecs
import re

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Pages and mail name the older charset, and then use its superset.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "big5": "cp950",
    "tis-620": "cp874",
}


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte order mark names, or that the zero bytes of UTF-16 give away."""
    if marked := next((name for mark, name in _MARKS if data.startswith(mark)), None):
        return marked
    for pattern, name in ((rb"(?:[\t-\xff]\0){4}", "utf-16-le"), (rb"(?:\0[\t-\xff]){4}", "utf-16-be")):
        if re.match(pattern, data):
            return name
    return None


def labelled_encoding(label: str | None) -> str | None:
    """Python's codec for a charset as a header or a `meta` element spells it."""
    name = re.sub(r"^x-|-i$|\*.*", "", (label or "").strip().lower())
    for spelling in (name, name.replace("windows-", "cp"), name.replace("windows-31j", "cp932")):
        try:
            found = codecs.lookup(spelling).name
            b"a".decode(found, errors="replace")  # Python also has codecs that are no charsets, such as hex.
        except (LookupError, ValueError):
            continue
        return _SUPERSETS.get(found, found)
    return None
