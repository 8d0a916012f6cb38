"""A long text or an image is stored once, by its hash, however many requests hold it."""

import hashlib
import json
from typing import Any

from redraft.store.database import StoreDatabase
from redraft.store.writer import Statement

_LONG_CHARACTERS = 4096
_REFERENCE = "\0content"


def packed(value: Any, run_id: str) -> tuple[str, list[Statement]]:
    """As JSON with a reference for each long string, and the statements that store those."""
    plain = json.dumps(value)
    if len(plain) < _LONG_CHARACTERS and json.dumps(_REFERENCE) not in plain:
        return plain, []
    statements: list[Statement] = []

    def pack(item: Any) -> Any:
        is_long = isinstance(item, str) and len(item) >= _LONG_CHARACTERS
        # A user's own object with that key is stored too, so that it is never taken for one.
        if is_long or (isinstance(item, dict) and _REFERENCE in item):
            content = json.dumps(item)
            name = hashlib.sha256(content.encode()).hexdigest()
            statements.append(("INSERT OR IGNORE INTO contents VALUES (?, ?)", (name, content)))
            statements.append(("INSERT OR IGNORE INTO content_uses VALUES (?, ?)", (name, run_id)))
            return {_REFERENCE: name}
        if isinstance(item, dict):
            return {key: pack(value) for key, value in item.items()}
        return list(map(pack, item)) if isinstance(item, list | tuple) else item

    return json.dumps(pack(value)), statements


def unpacked(stored: str, database: StoreDatabase) -> Any:
    def resolve(item: dict[str, Any]) -> Any:
        if _REFERENCE not in item:
            return item
        [row] = database.execute("SELECT json FROM contents WHERE hash = ?", (item[_REFERENCE],))
        return json.loads(row["json"])

    return json.loads(stored, object_hook=resolve if json.dumps(_REFERENCE) in stored else None)
