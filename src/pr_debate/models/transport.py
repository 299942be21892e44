"""Sends one request through a provider's official SDK."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from pr_debate.models.base import ModelError, ModelSpec
from pr_debate.models.endpoints import Endpoint
from pr_debate.models.failures import service_error

if TYPE_CHECKING:
    from types import ModuleType

Json = dict[str, Any]
T = TypeVar("T")

# One lock for both SDKs: they share dependencies, whose circular imports can break in two threads.
_importing = threading.Lock()


def preload(provider: str) -> None:
    """Starts to import the provider's SDK, which takes seconds, while the caller waits for other things."""

    def load() -> None:
        with _importing, suppress(Exception):  # the first call meets the same fault, and tells
            import_module("anthropic" if provider == "anthropic" else "openai")

    # No daemon: Python can crash at exit under a thread that is inside native code.
    threading.Thread(target=load, name="preload").start()


class Transport:
    """Loads the SDK at first use. Safe to share between threads.

    It calls the client's generic `post`, and not the typed resources: those take 0.4 s to load and
    build their models, and a reply has to be replayed exactly as it came anyway.
    """

    def __init__(self, spec: ModelSpec, endpoint: Endpoint) -> None:
        self._spec = spec
        self._endpoint = endpoint
        self._loaded: tuple[ModuleType, Any] | None = None

    def post(self, path: str, body: Json, timeout: float | None, read: Callable[[Json], T]) -> T:
        """What `read` makes of the answer. It may index freely: a wrong shape is a `ModelError`."""
        raw = self._send(path, json.dumps(body, ensure_ascii=False).encode(errors="replace"), timeout)
        try:
            answer = json.loads(raw)
            # Gateways that answer early, to keep the connection open, report failure inside a 200.
            if (error := answer.get("error")) and "status" not in answer:
                code = error.get("code") if isinstance(error, dict) else None
                raise self.failure(code if isinstance(code, int) else 502, error)
            return read(answer)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(
                f"{self._spec} sent a body that is not an answer of its API. "
                f"Run again, or check {self._endpoint.url_variable}.",
                "transient",
                maybe_billed=True,
            ) from error

    def failure(self, status: int, body: Any) -> ModelError:
        return service_error(self._spec, self._endpoint, status, body, {})

    def _send(self, path: str, content: bytes, timeout: float | None) -> bytes:
        sdk, client = self._loaded or self._load()
        # The SDK's errors can quote the URL and the key, so none is kept as a cause.
        try:
            return bytes(client.post(path, cast_to=bytes, content=content, options={"timeout": timeout}))
        except sdk.APIStatusError as error:
            headers = error.response.headers
            raise service_error(self._spec, self._endpoint, error.status_code, error.body, headers) from None
        except sdk.APIConnectionError as error:
            raise self._no_answer(error.__cause__) from None

    def _no_answer(self, cause: BaseException | None) -> ModelError:
        import httpx2

        sent = not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout)
        if not sent:
            reason = self._endpoint.scrub(str(cause))
            problem = f"cannot be reached ({reason}). Check the network and {self._endpoint.url_variable}."
        elif isinstance(cause, httpx2.TimeoutException):
            problem = "did not answer in time. Run again, or raise `call-timeout`."
        else:
            problem = "dropped the connection. Run again."
        return ModelError(f"{self._spec} {problem}", "transient", maybe_billed=sent)

    def _load(self) -> "tuple[ModuleType, Any]":
        with _importing:
            self._loaded = self._loaded or _connect(self._spec.provider, self._endpoint)
            return self._loaded


def _connect(provider: str, endpoint: Endpoint) -> "tuple[ModuleType, Any]":
    if provider == "anthropic":
        import anthropic

        return anthropic, anthropic.Anthropic(api_key=endpoint.key, base_url=endpoint.url, max_retries=0)
    import openai

    # The SDK insists on a key, and given none it would send the process's OpenAI key to this server.
    client = openai.OpenAI(api_key=endpoint.key or "none", base_url=endpoint.url, max_retries=0)
    client.admin_api_key = None
    if provider == "compatible":
        client.organization = client.project = None
    return openai, client
