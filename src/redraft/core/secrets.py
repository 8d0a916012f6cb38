"""Keeps keys and passwords out of findings, errors, prompts and the store."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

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
_DATABASE_URL = re.compile(r"(?:postgres(?:ql)?|duckdb)(?:\+\w+)?://\S*")
_set_aside: dict[str, str] = {}
_DISTINCT_LENGTH = 8  # a shorter value is hidden only as a whole word, or it would garble others


def hidden(text: str, known: Iterable[str] = ()) -> str:
    """The text without these values, secret variables, private keys and passwords in URLs."""
    text = PRIVATE_KEY.sub("[hidden]", text)
    for clean, whole in _set_aside.items():
        text = text.replace(whole, clean)
    text = _PASSWORD_IN_URL.sub(lambda url: url[0].replace(f":{url[1]}@", ":[hidden]@"), text)
    for secret in sorted({*known, *_in_environment()}, key=len, reverse=True):
        if secret and secret in text:
            edge = len(secret) < _DISTINCT_LENGTH
            pattern = r"(?<![^\W_])" * edge + re.escape(secret) + r"(?![^\W_])" * edge
            text = re.sub(pattern, "[hidden]", text)
    return text


def is_a_database_url(text: str) -> bool:
    return bool(_DATABASE_URL.fullmatch(text))


def without_passwords(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """A database's password is set aside in this process, so that no run ever holds it."""
    kept = dict(inputs)
    for name, value in inputs.items():
        if isinstance(value, str) and is_a_database_url(value):
            kept[name] = re.sub(r"(://[^/:@]*):.*@|(?<=[?&])password=[^&]*", _without, value)
            if kept[name] != value:
                _set_aside[kept[name]] = value
    return kept


def with_its_password(url: str) -> str:
    return _set_aside.get(url, url)


def _without(password: re.Match[str]) -> str:
    return f"{password[1]}@" if password[1] else ""


def is_secret(name: str, value: str = "") -> bool:
    """Whether a variable is named like a secret, or holds an address with a password."""
    is_named = _SECRET_NAME.search(name.upper()) and not _NOT_SECRET_NAME.search(name.upper())
    return bool(is_named or _PASSWORD_IN_URL.search(value))


def _in_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        if is_secret(name) and not _NOT_SECRET_VALUE.fullmatch(value.strip()):
            yield value.strip()
        yield from _PASSWORD_IN_URL.findall(value)


_PRIVATE_FILE = re.compile(
    r"\.env(?:rc|[._-].+)?|.+\.(?:env|p12|pfx|jks|ppk|tfvars|tfstate)|\.dev\.vars"
    r"|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|\.?(?:credentials|secrets)(?:\.(?:json|ya?ml|toml|ini))?",
    re.IGNORECASE,
)
_SAMPLE = re.compile(r"example|sample|template|\.(?:dist|py|[jt]s|md)$", re.IGNORECASE)
_LARGEST_KEY_BYTES = 2**16


def is_private(path: Path) -> bool:
    """Whether it is `.env` or its like, or a private key."""
    if _PRIVATE_FILE.fullmatch(path.name) and not _SAMPLE.search(path.name):
        return True
    with contextlib.suppress(OSError):
        if path.stat().st_size <= _LARGEST_KEY_BYTES:
            return bool(PRIVATE_KEY.search(path.read_bytes().decode(errors="replace")))
    return False
