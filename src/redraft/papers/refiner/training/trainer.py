"""Gradient descent over a course's batches, with checkpoints that a kill cannot spoil."""

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Protocol

import torch
from tqdm import tqdm

from redraft.core.errors import InputError, RedraftError
from redraft.core.files import replacing
from redraft.papers.refiner.steps.notation import WorkedExample
from redraft.papers.refiner.trained.pretrained import Pretrained
from redraft.papers.refiner.training.settings import Training

_CHECKPOINT_SECONDS = 120
_LOG_SECONDS = 30
_BAR = "{desc} · {percentage:.0f}% · {remaining} left"
_LARGE_VOCABULARY = 5_000_000  # weights
_SORTED_BATCHES = 30
_LORA_RATE = 1e-3

Minibatch = Sequence[WorkedExample]
Say = Callable[[str], object]
DevScores = Mapping[str, float]
"""On the dev rows. The first chooses the epoch that is kept."""


@dataclass(frozen=True)
class Epoch:
    title: str
    examples: Sequence[WorkedExample]
    loss: Callable[[Minibatch, Random], Any]
    cost: float = 1.0
    """Of one batch, against a plain one. It serves the estimate of the time left."""
    may_be_kept: bool = True


class Curriculum(Protocol):
    def epochs(self) -> list[Epoch]: ...

    def dev_scores(self) -> DevScores: ...


def train(
    network: Pretrained, course: Curriculum, settings: Training, checkpoint: Path, say: Say
) -> list[dict[str, Any]]:
    """Leaves the best epoch's weights in `network`, and gives every epoch's dev scores."""
    torch.manual_seed(settings.seed)
    _freeze_vocabulary(network)
    adapted = _with_lora(network) if settings.lora else None
    weights = {
        name: weight for name, weight in network.model.named_parameters() if weight.requires_grad
    }
    optimiser = torch.optim.AdamW(weights.values(), fused=network.device != "mps")
    plan = []
    for index, epoch in enumerate(course.epochs()):
        batches = _batches(epoch.examples, settings.batch_size, Random(f"{settings.seed}/{index}"))
        plan += [(epoch, batch, number == len(batches)) for number, batch in enumerate(batches, 1)]
    state: dict[str, Any] = {"step": 0, "history": [], "best": None, "best_score": -1.0}
    if checkpoint.exists():
        state = _resumed(checkpoint, network, optimiser)
        say(f"Going on from step {state['step']:,} of {len(plan):,}.")

    rate = settings.learning_rate or (_LORA_RATE if settings.lora else network.usual_learning_rate)
    total, saved_at = sum(epoch.cost for epoch, *_ in plan), time.monotonic()
    done = sum(epoch.cost for epoch, *_ in plan[: state["step"]])
    pause = 0.5 if sys.stderr.isatty() else _LOG_SECONDS
    bar = tqdm(total=total, initial=done, mininterval=pause, leave=False, bar_format=_BAR)
    for step in range(state["step"], len(plan)):
        epoch, batch, ends_epoch = plan[step]
        chance = Random(f"{settings.seed}/step/{step}")  # a resumed run takes the same steps
        torch.manual_seed(chance.getrandbits(32))
        rising, falling = (step + 1) / (0.03 * len(plan) + 1), 1 - 0.95 * step / len(plan)
        optimiser.param_groups[0]["lr"] = rate * min(rising, falling)
        loss = epoch.loss(batch, chance)
        if not loss.isfinite():
            raise RedraftError("Training has diverged. Lower --learning-rate, and add --fresh.")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=network.device != "mps")
        optimiser.step()
        optimiser.zero_grad()
        bar.set_description_str(f"{epoch.title} · loss {loss.item():.2f}", refresh=False)
        bar.update(epoch.cost)
        if ends_epoch:
            scores = course.dev_scores()
            state["history"].append({"epoch": epoch.title, **scores})
            bar.clear()
            figures = " · ".join(f"{name} {value:.3g}" for name, value in scores.items())
            say(f"{epoch.title} · dev: {figures}")
            if epoch.may_be_kept and (score := next(iter(scores.values()))) >= state["best_score"]:
                best = {
                    name: weight.detach().to("cpu", copy=True) for name, weight in weights.items()
                }
                state |= {"best": best, "best_score": score}
        if ends_epoch or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            whole = {"step": step + 1, "weights": weights, "optimiser": optimiser.state_dict()}
            with replacing(checkpoint) as partial, partial.open("wb") as file:
                torch.save(state | whole, file)
            saved_at = time.monotonic()
    bar.close()
    network.model.load_state_dict(state["best"] or {}, strict=False)
    if adapted:
        network.model = adapted.merge_and_unload()
    return list(state["history"])


def _resumed(checkpoint: Path, network: Pretrained, optimiser: Any) -> dict[str, Any]:
    try:
        state: dict[str, Any] = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.model.load_state_dict(state.pop("weights"), strict=False)
        optimiser.load_state_dict(state.pop("optimiser"))
    except Exception:  # torch raises every kind
        raise InputError(
            f"The checkpoint {checkpoint} is damaged. Add --fresh to start over."
        ) from None
    return state


def _with_lora(network: Pretrained) -> Any:
    import peft

    config = peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
    return peft.get_peft_model(network.model, config).eval()


def _freeze_vocabulary(network: Pretrained) -> None:
    """A pretrained vocabulary is a third of a small model's step, and a task uses little of it."""
    layers = (network.model.get_input_embeddings(), network.model.get_output_embeddings())
    for layer in filter(None, layers):
        layer.requires_grad_(layer.weight.numel() < _LARGE_VOCABULARY)


def _batches(examples: Sequence[WorkedExample], size: int, chance: Random) -> list[Minibatch]:
    """Shuffled, with like lengths together, since padding costs as much as text."""
    order, pool = chance.sample(examples, len(examples)), size * _SORTED_BATCHES
    for start in range(0, len(order), pool):
        order[start : start + pool] = sorted(
            order[start : start + pool],
            key=lambda example: (len(example.steps), len(str(example.inputs))),
        )
    batches: list[Minibatch] = [order[start : start + size] for start in range(0, len(order), size)]
    return chance.sample(batches, len(batches))
