"""Serves a GGUF file on loopback, with llama.cpp's OpenAI-compatible server."""

import os
from pathlib import Path
from typing import Any

from core.errors import Unavailable
from core.llm.model import EMBEDDED_CONTEXT_TOKENS

# Room for the prefixes of the extraction and judging prompts, so that switching rereads none.
PROMPT_CACHE_MIB = 768
ERRORS_ONLY = 1


def serve(file: Path, name: str, api_key: str) -> Any:
    """Returns once the model answers, and serves for as long as the result is kept."""
    # Read when the library loads. Threads that spin while they wait would starve the web server.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.model_alias = {name}
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [api_key]
    params.cors_origins = ""
    params.cors_credentials = False
    params.ui = params.endpoint_slots = False
    params.verbosity = ERRORS_ONLY
    params.n_ctx = EMBEDDED_CONTEXT_TOKENS
    # Requests queue for one slot. Reading a prompt already fills the cores, so more would finish no sooner.
    params.n_parallel = 1
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise Unavailable(
            f"{file} did not load. It needs about as much free memory as its size, and must be a whole GGUF "
            "chat model. If Gleanwell fetched it, delete it and it is fetched again."
        ) from error


def _threads() -> int:
    """Large machines count each core twice, and a second thread on a core only slows the first."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(min(usable, 4), usable // 2), 16)
