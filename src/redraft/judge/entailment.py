"""A classifier as the judge: a local model that says whether one text follows from another."""

import functools
import threading
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError, require_extra

DEFAULT_MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
MODULES = ("torch", "transformers")
_MOST_TOKENS = 512
_ENTAILED = ("entailment", "entailed", "supported", "supports", "consistent")
_one_at_a_time = threading.Lock()


def require(name: str) -> None:
    """Load it now, so that a bad name is an error before any call is paid for."""
    require_extra("faithful:nli", "nli", *MODULES)
    with _one_at_a_time:
        _load(name)


@functools.lru_cache(maxsize=4096)
def chances(name: str, premise: str, claim: str) -> tuple[float, float]:
    """That the premise entails the claim, and that it contradicts it."""
    import torch

    with _one_at_a_time, torch.inference_mode():
        tokenizer, model, entailed, contradicted = _load(name)
        if len(tokenizer(claim).input_ids) > _MOST_TOKENS // 2:  # its end would go unread
            return 0.0, 0.0
        pair = tokenizer(
            premise, claim, truncation="only_first", max_length=_MOST_TOKENS, return_tensors="pt"
        )
        found = model(**pair).logits.softmax(-1)[0].tolist()
    return found[entailed], 0.0 if contradicted is None else found[contradicted]


@functools.cache
def _load(name: str) -> tuple[Any, Any, int, int | None]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    place = str(Path(name).expanduser()) if name.startswith("~") else name
    try:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            place, use_safetensors=True, trust_remote_code=False
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, trust_remote_code=False)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot load the entailment model {name}: {reason}") from None
    labels = {str(label).lower(): index for index, label in model.config.id2label.items()}
    if (entailed := next((labels[label] for label in _ENTAILED if label in labels), None)) is None:
        raise InputError(
            f'{name} has no label "entailment" (it has: {", ".join(labels)}). If it is an '
            "entailment model, name its labels in its config.json."
        )
    return tokenizer, model.float().eval(), entailed, labels.get("contradiction")
