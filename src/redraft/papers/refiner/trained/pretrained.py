"""A pretrained model and its tokenizer, whatever its architecture."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
import transformers

from redraft.core import limits

Tokens = list[int]

_SAFELY = {"trust_remote_code": False}


def configuration(name: str) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers.AutoConfig.from_pretrained(name, **_SAFELY)


class Pretrained(ABC):
    usual_learning_rate: ClassVar[float]

    def __init__(self, name: str, architecture: Any, config: Any, **options: Any) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **_SAFELY)
        self.device = (
            "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
        )
        model = architecture.from_pretrained(
            name, config=config, use_safetensors=True, **_SAFELY, **options
        )
        # It stays in `eval` mode in training too: on a CPU, dropout costs more than it gives.
        self.model: Any = model.float().to(self.device).eval()

    @abstractmethod
    def tokens(self, text: str) -> Tokens:
        """With the marks that the model needs. Text that spells a special token stays text."""

    def fits(self, text: str) -> bool:
        most = limits.TRAINED_TOKENS.value
        return len(text) <= 20 * most and len(self.tokens(text)) <= most

    def _rounded(self, wanted: bool = True) -> torch.autocast:
        """bfloat16 halves the time of training, but only on a CPU that computes in it."""
        able: Any = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch does not say
        is_native = self.device == "cpu" and bool(able.get("avx512_bf16"))
        return torch.autocast("cpu", enabled=wanted and is_native)
