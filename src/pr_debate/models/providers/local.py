"""A small model on this machine's CPU."""

from pr_debate.models import local
from pr_debate.models.base import Environ, Model, ModelSpec, Notify
from pr_debate.models.providers import Provider


def _credentials(environ: Environ) -> Environ:
    local.require_extra()
    return environ


def _connect(spec: ModelSpec, effort: str, environ: Environ, notify: Notify) -> Model:
    from pr_debate.models.local.cache import model_file
    from pr_debate.models.local.runtime import LocalModel

    return LocalModel(spec, model_file(spec.name, environ, notify))


# A CPU takes minutes to read a wider window, and the memory is claimed up front.
PROVIDER = Provider(_credentials, _connect, context_tokens=4_096, embedded=True)
