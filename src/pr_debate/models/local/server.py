"""The child process that serves one GGUF model with llama.cpp.

It reads its options as one line of JSON, prints its address, and ends when its input closes. So it never
outlives its parent, and neither its logs nor a crash of the native code reach the parent.
"""

import json
import os
import sys

_MOST_THREADS = 8  # memory bandwidth is the limit beyond this
_PROMPT_CACHE_MIB = 1024


def serve(file: str, context_tokens: int, key: str) -> None:
    # By default a waiting thread spins so long that shared cores run several times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = file
    params.n_ctx = context_tokens
    params.n_parallel = 1
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(cores, _MOST_THREADS)
    params.verbosity = -1
    params.warmup = params.fit_params = False
    # By default the server lets in any process or web page on the machine.
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = False
    server = xllamacpp.Server(params)
    print(server.listening_address.removeprefix("http://"), flush=True)
    sys.stdin.read()
    os._exit(0)  # an orderly exit crashes llama.cpp in the middle of a call


if __name__ == "__main__":
    serve(**json.loads(sys.stdin.readline()))
