"""What a checker finds for one claim."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Support:
    verdict: Literal[
        "supported", "unsupported", "contradicted", "no-claim", "sources-silent", "unreadable"
    ]
    sources: tuple[int, ...] = ()
    """Those that it rests on, or else the one that comes closest."""
    quote: str = ""
    reason: str = ""
    passages: str = ""
    """What the checker was shown of the sources, if not all."""
