"""Independent measures from small models, for tasks whose own critic could be gamed."""

import functools
import math
import threading
from typing import Any

from redraft.core.critic import Inputs
from redraft.evaluation.grading import Grades
from redraft.formats.sentences import sentences

_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_ENTAILMENT = "cross-encoder/nli-MiniLM2-L6-H768"
_FLUENCY = "distilbert/distilgpt2"
_POSITIVITY = {"very negative": 0, "negative": 0, "neutral": 0.5, "positive": 1, "very positive": 1}
_one_at_a_time = threading.Lock()


def take(measure: str, text: str, inputs: Inputs) -> Grades:
    import torch

    with _one_at_a_time, torch.inference_mode():
        return _MEASURES[measure](text, inputs) if text.strip() else {}


@functools.cache
def _load(name: str, head: str) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = getattr(transformers, f"AutoModelFor{head}").from_pretrained(name, use_safetensors=True)
    return transformers.AutoTokenizer.from_pretrained(name), model.eval()


def _chance_of(label: str, name: str, *texts: str) -> float:
    tokenizer, model = _load(name, "SequenceClassification")
    logits = model(**tokenizer(*texts, truncation=True, return_tensors="pt")).logits
    return float(logits.softmax(-1)[0, model.config.label2id[label]])


def _sentiment(text: str, inputs: Inputs) -> Grades:
    positive = _chance_of("POSITIVE", _SENTIMENT, text)
    wanted = _POSITIVITY[inputs["target"]]
    return {"sentiment reached": 1 - abs(positive - wanted) / max(wanted, 1 - wanted)}


def _entailment(text: str, inputs: Inputs) -> Grades:
    claims = sentences(text) or [text]
    chances = [_chance_of("entailment", _ENTAILMENT, inputs["document"], claim) for claim in claims]
    return {"entailment": sum(chances) / len(chances)}


def _perplexity(text: str, _: Inputs) -> Grades:
    tokenizer, model = _load(_FLUENCY, "CausalLM")
    tokens = tokenizer(tokenizer.bos_token + text, truncation=True, return_tensors="pt").input_ids
    return {"perplexity": math.exp(float(model(tokens, labels=tokens).loss))}


_MEASURES = {"sentiment": _sentiment, "entailment": _entailment, "perplexity": _perplexity}
