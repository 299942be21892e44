"""The token with which a job of GitHub Actions proves who it is, in place of a stored key."""

from collections.abc import Sequence

from pr_debate.models.base import Environ, ModelError
from pr_debate.models.endpoints import MissingKeys, read

_URL, _TOKEN = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"


def is_offered(environ: Environ) -> bool:
    return bool(read(_URL, environ) and read(_TOKEN, environ))


def replaces_key(key_variable: str, variables: Sequence[str], environ: Environ) -> bool:
    """Whether the first of `variables` asks for keyless sign-in, which then needs them all. A key wins."""
    if read(key_variable, environ) or not read(variables[0], environ):
        return False
    if unset := [name for name in variables if not read(name, environ)]:
        raise MissingKeys(f"Signing in with {variables[0]} also needs {unset[0]}, which is not set. Set it.")
    if not is_offered(environ):
        raise MissingKeys(
            f"Signing in with {variables[0]} needs GitHub's OIDC token, which this run does not get. "
            f"Give the job the permission `id-token: write`, or set {key_variable}."
        )
    return True


def token(audience: str, environ: Environ) -> str:
    """A new one each time, since a service accepts each only once."""
    import httpx2

    url = httpx2.URL(read(_URL, environ)).copy_add_param("audience", audience)
    try:
        response = httpx2.get(url, headers={"Authorization": f"Bearer {read(_TOKEN, environ)}"}, timeout=30)
        return str(response.raise_for_status().json()["value"])
    except (httpx2.HTTPError, ValueError, KeyError) as error:
        cause = (
            f"HTTP {error.response.status_code}" if isinstance(error, httpx2.HTTPStatusError) else "no answer"
        )
        raise ModelError(f"GitHub gave no OIDC token ({cause}). Run the job again.", "transient") from None
