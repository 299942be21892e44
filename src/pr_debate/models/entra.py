"""Signing in to Microsoft's cloud, which `azure` and `foundry` share."""

import shutil
from collections.abc import Callable
from functools import partial

from pr_debate.models import oidc
from pr_debate.models.base import Environ
from pr_debate.models.endpoints import Endpoint, MissingKeys, first_set, read, require_extra


def endpoint(
    provider: str, url: str, url_variable: str, secrets: tuple[str, str], environ: Environ
) -> Endpoint:
    """`secrets` names the variables of a key and of a ready token. Without either, an identity signs in."""
    for variable in secrets:
        if secret := read(variable, environ):
            return Endpoint(url, secret, url_variable, variable, environ)
    has_identity = first_set(("AZURE_CLIENT_ID", "IDENTITY_ENDPOINT"), environ)
    if not (has_identity or shutil.which("az", path=read("PATH", environ))):
        raise MissingKeys(
            f"`{provider}` models need {secrets[0]} or {secrets[1]}, and neither is set. Set one; or, "
            "to sign in without a key, set AZURE_CLIENT_ID and AZURE_TENANT_ID, or run `az login`."
        )
    require_extra("azure", "azure.identity")
    return Endpoint(url, "", url_variable, "the Entra identity (AZURE_CLIENT_ID)", environ)


def tokens(endpoint: Endpoint, scope: str) -> Callable[[], str]:
    if endpoint.key:
        return lambda: endpoint.key
    from azure.identity import ClientAssertionCredential, DefaultAzureCredential, get_bearer_token_provider

    environ = endpoint.details
    tenant, client = read("AZURE_TENANT_ID", environ), read("AZURE_CLIENT_ID", environ)
    # `azure/login` signs in the runner's `az`, which the container lacks, so this makes the same exchange.
    if tenant and client and oidc.is_offered(environ) and not read("AZURE_CLIENT_SECRET", environ):
        assertion = partial(oidc.token, "api://AzureADTokenExchange", environ)
        return get_bearer_token_provider(ClientAssertionCredential(tenant, client, assertion), scope)
    return get_bearer_token_provider(DefaultAzureCredential(), scope)
