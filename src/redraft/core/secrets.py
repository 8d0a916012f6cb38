"""Keeps keys and passwords out of findings, errors, prompts and the store."""

import os
import re
from collections.abc import Iterable, Iterator

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS)?KEY|TOKEN|SECRET|PAT|PASS|PASSPHRASE|CREDENTIALS?)(?:_|$)|PASSW(?:OR)?D"
)
_NOT_SECRET_NAME = re.compile(r"_(?:FILE|PATH|DIR|URL|NAME|LIMIT|TYPE)$|^GIT_CONFIG_KEY")
_NOT_SECRET_VALUE = re.compile(r".{0,3}|true|false|none", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^@\s]{4,})@")
PRIVATE_KEY = re.compile(  # in PEM, also inside a JSON string
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
    r"(?:\\?[\w\s+/=:,]|-(?!-)){16,}+(?:-----END[A-Z ]*-+)?"
)
_DISTINCT_LENGTH = 8  # a shorter value is hidden only as a whole word, or it would garble others


def hidden(text: str, known: Iterable[str] = ()) -> str:
    """The text without these values, secret variables, private keys and passwords in URLs."""
    text = PRIVATE_KEY.sub("[hidden]", text)
    text = _PASSWORD_IN_URL.sub(lambda url: url[0].replace(f":{url[1]}@", ":[hidden]@"), text)
    for secret in sorted({*known, *_in_environment()}, key=len, reverse=True):
        if secret and secret in text:
            edge = len(secret) < _DISTINCT_LENGTH
            pattern = r"(?<![^\W_])" * edge + re.escape(secret) + r"(?![^\W_])" * edge
            text = re.sub(pattern, "[hidden]", text)
    return text


def is_secret(name: str, value: str = "") -> bool:
    """Whether a variable is named like a secret, or holds an address with a password."""
    is_named = _SECRET_NAME.search(name.upper()) and not _NOT_SECRET_NAME.search(name.upper())
    return bool(is_named or _PASSWORD_IN_URL.search(value))


def _in_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        if is_secret(name) and not _NOT_SECRET_VALUE.fullmatch(value.strip()):
            yield value.strip()
        yield from _PASSWORD_IN_URL.findall(value)
