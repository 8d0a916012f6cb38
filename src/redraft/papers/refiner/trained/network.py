"""An encoder-decoder model and its tokenizer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from redraft.papers.refiner.trained.pretrained import Pretrained, Tokens, configuration


@dataclass(frozen=True)
class DecoderInput:
    """One text for the decoder to read, with the index of the prompt that it answers."""

    prompt: int
    tokens: Tokens
    start: int = 0
    """The first token whose prediction is wanted."""


def log_likelihood(predicted: Any, tokens: Tokens) -> float:
    return float(predicted[range(len(tokens)), tokens].sum())


class Network(Pretrained):
    usual_learning_rate = 4e-4

    def __init__(self, name: str) -> None:
        config = configuration(name)
        if getattr(config, "dense_act_fn", None) == "gelu_new":
            config.dense_act_fn = "gelu_pytorch_tanh"  # the same function, in one pass
        super().__init__(name, transformers.AutoModelForSeq2SeqLM, config)

    def tokens(self, text: str) -> Tokens:
        found = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids
        return [*found, self.tokenizer.eos_token_id]

    def text(self, tokens: Tokens) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def encode(self, prompts: Sequence[Tokens]) -> tuple[Any, Any]:
        ids, mask = self._padded(prompts)
        return self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state, mask

    def predictions(self, encoded: tuple[Any, Any], readings: Sequence[DecoderInput]) -> list[Any]:
        """For each reading, the log-probabilities of every word at each place that is wanted."""
        owners = [reading.prompt for reading in readings]
        first = self.model.config.decoder_start_token_id
        ids, wanted = self._padded([[first, *reading.tokens[:-1]] for reading in readings])
        for row, reading in enumerate(readings):
            wanted[row, : reading.start] = False
        # The output layer is the dearest part of a small model, so it sees only those places.
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, arguments: (arguments[0][wanted],)):
            logits = self.model(
                encoder_outputs=(encoded[0][owners],),
                attention_mask=encoded[1][owners],
                decoder_input_ids=ids,
                use_cache=False,
            ).logits
        return list(logits.float().log_softmax(-1).split(wanted.sum(1).tolist()))

    def loss(self, prompts: Sequence[Tokens], readings: Sequence[DecoderInput]) -> Any:
        """The cross-entropy of the wanted tokens, summed, for each prompt on average."""
        with self._rounded():
            predicted = torch.cat(self.predictions(self.encode(prompts), readings))
        targets = [token for reading in readings for token in reading.tokens[reading.start :]]
        wanted = torch.tensor(targets, device=self.device)
        return torch.nn.functional.nll_loss(predicted, wanted, reduction="sum") / len(prompts)

    def write(
        self, prompts: Sequence[Tokens], most: int, beams: int = 1, top_p: float | None = None
    ) -> list[list[str]]:
        """For each prompt its `beams` likeliest texts, or with `top_p` one sampled text."""
        ids, mask = self._padded(prompts)
        sampling = (
            {"do_sample": True, "top_p": top_p, "top_k": 0} if top_p else {"do_sample": False}
        )
        searching = {"early_stopping": True, "length_penalty": 0.0} if beams > 1 else {}
        with torch.no_grad(), self._rounded(bool(top_p)):
            written = self.model.generate(
                input_ids=ids,
                attention_mask=mask,
                max_new_tokens=most,
                num_beams=beams,
                num_return_sequences=beams,
                **sampling,
                **searching,
            )
        texts = [self.text(tokens) for tokens in written.tolist()]
        return [texts[start : start + beams] for start in range(0, len(texts), beams)]

    def _padded(self, rows: Sequence[Tokens]) -> tuple[Any, Any]:
        width, pad = max(map(len, rows)), self.tokenizer.pad_token_id
        ids = torch.tensor([row + [pad] * (width - len(row)) for row in rows], device=self.device)
        lengths = torch.tensor([[len(row)] for row in rows], device=self.device)
        return ids, torch.arange(width, device=self.device) < lengths
