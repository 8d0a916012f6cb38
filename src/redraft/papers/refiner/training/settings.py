"""Every setting of a training run, as one value. The names follow the flags."""

from dataclasses import dataclass, field

from redraft.core.errors import InputError
from redraft.core.settings import flag, require_number
from redraft.papers.refiner.trained.folder import Role

_ONLY_FOR: dict[str, Role] = {
    **dict.fromkeys(("generator", "mistakes", "corrupt_with", "corruptions", "base_url"), "critic"),
    **dict.fromkeys(("turns", "warmup_epochs", "warmup_share"), "generator"),
}
_LEAST = {
    "epochs": 0,
    "batch_size": 1,
    "seed": 0,
    "extra": 0,
    "mistakes": 0,
    "corruptions": 1,
    "turns": 0,
    "warmup_epochs": 0,
    "limit": 1,
}


@dataclass(frozen=True)
class Training:
    role: Role
    task: str | None = None
    gold: str | None = None
    map: dict[str, str] = field(default_factory=dict)
    limit: int | None = None
    base: str = "google/flan-t5-small"
    epochs: int = 3
    batch_size: int = 16
    learning_rate: float | None = None
    lora: bool = False
    seed: int = 0
    extra: int = 0
    generator: str | None = None
    mistakes: int = 1000
    corrupt_with: str | None = None
    corruptions: int = 200
    base_url: str | None = None
    turns: int = 3
    warmup_epochs: int = 1
    warmup_share: float = 0.1

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            require_number(name, getattr(self, name), least, whole=True)
        require_number("learning_rate", self.learning_rate, 0)
        if not 0 < self.warmup_share <= 1:
            raise InputError("--warmup-share is a share of the rows: above 0, and at most 1.")
        for name, role in _ONLY_FOR.items():
            if role != self.role and getattr(self, name) != getattr(Training, name):
                raise InputError(f"{flag(name)} is for training a {role}.")
        if not self.epochs and not (
            self.generator if self.role == "critic" else self.warmup_epochs
        ):
            raise InputError("With --epochs 0 there is nothing to learn.")

    @property
    def sets_only_threshold(self) -> bool:
        return self.role == "critic" and not self.epochs

    def shown(self) -> dict[str, object]:
        """Those that bear on this role. A server's address does not shape the model."""
        names = (name for name in vars(self) if _ONLY_FOR.get(name, self.role) == self.role)
        return {name: getattr(self, name) for name in names if name != "base_url"}
