"""Makes a call through an official SDK, and turns what goes wrong there into a `ModelError`."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from operator import attrgetter
from typing import Any

from pr_debate.models import failures, providers
from pr_debate.models.base import Conversation, Json, Model, ModelError, ModelSpec, Notify, Request
from pr_debate.models.endpoints import Endpoint

Create = Callable[..., Any]  # the method of an SDK's client that makes a call

_LONGEST_DETAIL = 300
# These share no base class, and most are extras that may not be installed.
_SIGN_IN_LIBRARIES = ("anthropic", "openai", "botocore", "google", "azure")
# One lock for both SDKs: they share dependencies, whose circular imports can break in two threads.
_importing = threading.Lock()


def preload(sdk: str) -> None:
    with _importing, suppress(Exception):  # the first call meets the same fault and reports it
        import_module(sdk)


@dataclass
class Service(Model):
    """A hosted model. Its SDK is loaded at the first call."""

    conversation: "Callable[[Service, Request], Conversation]"
    client: Callable[[Endpoint], Create]
    spec: ModelSpec
    effort: str
    endpoint: Endpoint
    notify: Notify
    lacks: set[str] = field(default_factory=set)  # the features that the server has refused
    _create: Create | None = None

    def open(self, request: Request) -> Conversation:
        return self.conversation(self, request)

    def call(self, arguments: Json, timeout: float | None, required: Sequence[str]) -> Any:
        """The SDKs pass on any body unchecked, so `required` names the attributes that make it an answer."""
        with _importing:
            sdk = import_module(str(providers.of(self.spec).sdk))
        # A lone surrogate, as in a file name that is not UTF-8, cannot be sent.
        arguments = json.loads(json.dumps(arguments, ensure_ascii=False).encode(errors="replace"))
        # The SDK's errors can quote the URL and the key, so none is kept as a cause.
        try:
            with _importing:
                self._create = self._create or self.client(self.endpoint)
            answer = self._create(**arguments, timeout=timeout)
        except sdk.APIStatusError as error:
            raise self._failure(error.status_code, error.body, error.response.headers) from None
        except sdk.APIConnectionError as error:
            raise self._no_answer(error.__cause__) from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise self.not_an_answer() from None
        except Exception as error:
            if type(error).__module__.partition(".")[0] not in _SIGN_IN_LIBRARIES:
                raise
            said, remedy = self._detail(str(error)), f"Check {self.endpoint.key_variable}."
            # The libraries raise the same error for a token service's outage as for its refusal.
            raise ModelError(f"{self.spec} could not sign in ({said}). {remedy}", "transient") from None
        # A failed response, or a gateway that answers early to keep the line open, has its error in a 200.
        if getattr(answer, "error", None):
            body = answer.to_dict(warnings=False)
            raise self._failure(failures.status_in(body), body, {})
        with suppress(AttributeError):
            if all(attrgetter(name)(answer) is not None for name in required):
                return answer
        raise self.not_an_answer()

    def _failure(self, status: int, body: Any, headers: Mapping[str, str]) -> ModelError:
        message, codes = failures.words(body)
        detail = self._detail(message)
        kind, cause, remedy = failures.classify(status, f"{codes} {detail}".lower(), self.endpoint)
        said = f"HTTP {status}: {detail}" if detail else f"HTTP {status}"
        wait, billed = failures.retry_after(headers), status in (408, 504, 524)
        return ModelError(f"{self.spec} {cause} ({said}). {remedy}", kind, wait, billed, status)

    def _detail(self, text: str) -> str:
        return " ".join(self.endpoint.scrub(text[:20_000]).split())[:_LONGEST_DETAIL].rstrip(".")

    def not_an_answer(self) -> ModelError:
        remedy = f"Run again, or check {self.endpoint.url_variable}."
        message = f"{self.spec} sent a body that is not an answer of its API. {remedy}"
        return ModelError(message, "transient", maybe_billed=True)

    def _no_answer(self, cause: BaseException | None) -> ModelError:
        import httpx2

        if isinstance(cause, ModelError):  # from our own callback, which the SDK has wrapped
            return cause
        sent = not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout)
        if not sent:
            reason = self.endpoint.scrub(str(cause))
            problem = f"cannot be reached ({reason}). Check the network and {self.endpoint.url_variable}."
        elif isinstance(cause, httpx2.TimeoutException):
            problem = "did not answer in time. Run again, or raise `call-timeout`."
        else:
            problem = "dropped the connection. Run again."
        return ModelError(f"{self.spec} {problem}", "transient", maybe_billed=sent)
