"""What the proxy does with a reply, as its operator chose."""

from dataclasses import dataclass
from typing import Literal

BLOCKED_MESSAGE = "This reply was withheld, because it did not pass a check."


@dataclass(frozen=True)
class Policy:
    on_fail: Literal["block", "error", "send"] = "block"
    blocked_message: str = BLOCKED_MESSAGE
    release: Literal["whole", "paragraph"] = "whole"
    observe: bool = False
