"""redraft beside its peers, on a loopback server. `make peers` sets them up and runs this."""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from statistics import median

from contenders import CONTENDERS
from server import FIRST

HERE = Path(__file__).parent.resolve()
ROWS, REPEATS, AT_ONCE, DELAY = 100, 3, 64, 0.4
OFFLINE = {
    "OPENAI_API_KEY": "unused",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "OTEL_SDK_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "MELLEA_LOGS_LEVEL": "ERROR",
    **dict.fromkeys(
        (f"MELLEA_{each}_ENABLED" for each in ("METRICS", "TRACES", "PRICING")), "false"
    ),
}


def play(name, root, rows, at_once=1, delay=0):
    """CPU seconds to the first answer and for the rest, and the calls that the server saw."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = [HERE / "contenders.py", name, f"{root}/{delay}/v1", rows, at_once]
        environment = {**os.environ, **OFFLINE, "DSPY_CACHEDIR": folder}
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    with urllib.request.urlopen(f"{root}/calls") as reply:
        return *map(float, done.stdout.split()[-2:]), json.load(reply)


def characters(body):
    """All that the model must read: messages, tool calls and schemas."""
    texts = [message.get("content") or "" for message in body["messages"]]
    extras = [body.get("tools"), body.get("response_format")]
    extras += [message.get("tool_calls") for message in body["messages"]]
    return sum(
        len(each if isinstance(each, str) else json.dumps(each))
        for each in [*texts, *filter(None, extras)]
    )


def share_of_limit(name, root):
    """Calls a second while every place is taken, against what the model's delay allows."""
    *_, calls = play(name, root, 7 * AT_ONCE, AT_ONCE, DELAY)
    waves = len(calls) // AT_ONCE
    times = [call["time"] for call in calls][-(waves - 2) * AT_ONCE : -2 * AT_ONCE + 1]
    return (len(times) - 1) / (times[-1] - times[0]) / (AT_ONCE / DELAY)


def main(names):
    with subprocess.Popen(
        [sys.executable, HERE / "server.py"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            root = server.stderr.readline().strip()
            # In turns, so that a slow spell of the machine falls on all alike.
            turns = [{name: play(name, root, ROWS) for name in names} for _ in range(REPEATS)]
            shares = {name: share_of_limit(name, root) for name in names}
        finally:
            server.terminate()
    print(
        "| | Calls | Characters | Shows the draft | CPU a call | To first answer | Of the limit |"
    )
    print("|---" * 7 + "|")
    hand = None
    for name in names:
        start_up, rest = (median(turn[name][part] for turn in turns) for part in (0, 1))
        calls = turns[0][name][2]
        bodies = [call["body"] for call in calls[: len(calls) // (ROWS + 1)]]
        each = rest / ROWS / len(bodies)
        hand = hand or (each, start_up)
        print(
            f"| {name} | {len(bodies)} | {sum(map(characters, bodies)):,} "
            f"| {'Yes' if FIRST in json.dumps(bodies) else 'No'} "
            f"| {1000 * each:.1f} ms ({each / hand[0]:.2f}) "
            f"| {start_up:.2f} s ({start_up / hand[1]:.2f}) "
            f"| {shares[name]:.0%} |"
        )


if __name__ == "__main__":
    main(["Hand loop", *sys.argv[1:]] if sys.argv[1:] else list(CONTENDERS))
