"""Where a critic's verdicts lie in a journal: under its name and version, never its position."""

from collections import Counter
from collections.abc import Sequence

from redraft.core.calls import fingerprint
from redraft.core.critic import Critic
from redraft.core.feedback import Feedback
from redraft.store.records import Entry

PERSON = "person"


def verdict_entry(place: str, text: str, feedback: Feedback) -> Entry:
    outcome = {
        **feedback.to_dict(),
        "findings": [dict(vars(finding)) for finding in feedback.findings],
    }
    return Entry(verdict_key(place, text), "verdict", feedback.critic, {}, outcome)


def verdict_key(place: str, text: str) -> str:
    return f"verdict/{place}/{fingerprint(text)}"


def person_place(first_round: int) -> str:
    """After a restart a person may judge a text again, so each restart has a place of its own."""
    return f"{PERSON}-{first_round}" if first_round else PERSON


def places_of(critics: Sequence[Critic], first_round: int = 0) -> list[str]:
    """One for each critic. Critics with one name, such as lambdas, are numbered in order."""
    seen: Counter[str] = Counter()
    places = []
    for critic in critics:
        seen[critic.name] += 1
        place = f"{critic.name[:200]}#{seen[critic.name]}"
        is_person = critic.basis == "person"
        places.append(person_place(first_round) if is_person else f"{place}@{_version(critic)}")
    return places


def _version(critic: Critic) -> str:
    is_plain = not critic.version and len(critic.name) <= 200
    return "" if is_plain else fingerprint([critic.name, critic.version])
