"""Claude from Anthropic, with a key or with GitHub's OIDC token."""

from functools import partial

from pr_debate.models import oidc
from pr_debate.models.apis.messages import MessagesConversation
from pr_debate.models.base import Environ
from pr_debate.models.endpoints import Endpoint, endpoint, read
from pr_debate.models.providers import Provider
from pr_debate.models.service import Create, Service

_URL = "https://api.anthropic.com"
_RULE, _ORGANIZATION = "ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID"


def _credentials(environ: Environ) -> Endpoint:
    keyless = oidc.replaces_key("ANTHROPIC_API_KEY", (_RULE, _ORGANIZATION), environ)
    return endpoint("ANTHROPIC", environ, _URL, sign_in=_RULE if keyless else None)


def _client(endpoint: Endpoint) -> Create:
    from anthropic import Anthropic, WorkloadIdentityCredentials

    if endpoint.key:
        return Anthropic(api_key=endpoint.key, base_url=endpoint.url, max_retries=0).messages.create
    environ = endpoint.details
    audience = read("ANTHROPIC_OIDC_AUDIENCE", environ) or _URL
    identity = WorkloadIdentityCredentials(
        identity_token_provider=partial(oidc.token, audience, environ),
        federation_rule_id=read(_RULE, environ),
        organization_id=read(_ORGANIZATION, environ),
        service_account_id=read("ANTHROPIC_SERVICE_ACCOUNT_ID", environ) or None,
        workspace_id=read("ANTHROPIC_WORKSPACE_ID", environ) or None,
    )
    return Anthropic(credentials=identity, base_url=endpoint.url, max_retries=0).messages.create


PROVIDER = Provider(
    credentials=_credentials,
    connect=partial(Service, MessagesConversation, _client),
    context_tokens=200_000,
    sdk="anthropic",
    variables=("ANTHROPIC_API_KEY", _RULE),
    price_list="anthropic",
    substitutes=("claude-sonnet-5-5", "claude-opus-5-5"),
    can_search=True,
    can_cache=True,
)
