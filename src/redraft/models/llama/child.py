"""The process that holds a model. It ends when its parent does, however that ends.

It is run as a script and imports nothing of redraft. One line of JSON on its standard input says
what to start, and the end of that input says that the parent has gone.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from typing import Any

_PR_SET_PDEATHSIG = 1


def main() -> None:
    order = json.loads(sys.stdin.readline())
    if "command" in order:
        _run_program(order["command"])
    else:
        sys.path.append(order["folder"])
        _run_wheel(order["options"])


def _run_program(command: list[str]) -> None:
    def die_with_this_process() -> None:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    prepare = die_with_this_process if sys.platform == "linux" else None
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=prepare)

    def stop_with_parent() -> None:
        sys.stdin.read()
        server.kill()

    threading.Thread(target=stop_with_parent, daemon=True).start()
    status = server.wait()
    os._exit(status if status >= 0 else 128 - status)


def _run_wheel(options: dict[str, Any]) -> None:
    def stop_with_parent() -> None:
        sys.stdin.read()
        os._exit(0)  # a normal exit would race with llama.cpp's threads

    watcher = threading.Thread(target=stop_with_parent, daemon=True)
    watcher.start()
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = options["model"]
    params.chat_template = options["template"] or ""
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.api_keys = [os.environ["LLAMA_API_KEY"]]
    params.n_ctx, params.n_parallel = options["context"], options["slots"]
    params.n_batch = params.n_ubatch = options["batch"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options["threads"]
    params.slot_prompt_similarity = options["similarity"]
    params.kv_unified, params.cache_ram_mib = True, 0
    if options["speculation"]:
        kind = xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
        params.speculative.types = [kind]
        ngrams = params.speculative.ngram_simple
        ngrams.size_n, ngrams.size_m = options["speculation"]
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.fit_params = params.warmup = params.ui = params.endpoint_slots = False
    params.verbosity = 1  # errors only
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        os._exit(1)  # llama.cpp has said why
    print(f"\nlistening on {server.listening_address}", flush=True)
    watcher.join()


if __name__ == "__main__":
    main()
