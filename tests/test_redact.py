import pytest

from pr_debate import redact as module
from pr_debate.redact import MASK, protect, redact

# Put together at run time, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4" * 5
KEY = "PRIVATE " + "KEY"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("id = 'AKIA", "ABCDEFGH12345678", "'"),
        ("ghp_", BODY, ""),
        ("github_pat_", f"11_{BODY}", ""),
        ("hf_", BODY, ""),
        ("key: sk-", f"ant-api03-{BODY}", ""),
        ("postgres://app:", "hunter22", "@db/main"),
        ("Authorization: Bearer ", BODY, ""),
        ("AccountName=a;AccountKey=", f"{BODY}==", ";"),
        ('db_password = "', "hunter2hunter2", '"'),
        ('{"apiKey": "', "hunter2hunter2", '"}'),
        ('secret := "', "hunter2hunter2", '"'),
        ("'token' => '", "hunter2hunter2", "',"),
        ("API_KEY=", BODY, "\r\nDEBUG=1"),
        ('SECRET_KEY = "', "hunter2hunter2", '"'),
        ('PASSWORD_PROD = "', "x7Kq2mZ9vB4nR8tL", '"'),
        ("token: ", BODY, "\n"),
    ],
)
def test_a_credential_is_masked_and_its_kind_still_shows(before, secret, after):
    assert redact(before + secret + after) == before + MASK + after


@pytest.mark.parametrize(
    "code",
    [
        "path = hf_tokenizer_config_for_llama3(name)",
        "token = refreshedOauth2TokenValue",
        "login(\n  token=refreshed_oauth2_token\n)",
        'password = os.environ["DB_PASSWORD_2"]',
        'version = "release-2024.10"',
        'if token_type == "oauth2bearer":',
        'passwordHasher = "PBKDF2WithHmacSHA256"',
        'secret: "prod/db/v2"',
        'token = "3600000ms"',
        'tokenModel = "cl100k_base"',
        "echo a://b:x;reboot;@",
        f'FOOTER = "-----END {KEY}-----"\nresult={BODY}',
        f'HEADER = "-----BEGIN {KEY}-----"\nif isadmin== 1: allowed=[]',
    ],
)
def test_code_is_not_hidden(code):
    assert redact(code) == code


@pytest.mark.parametrize("kind", [f"RSA {KEY}", KEY, f"PGP {KEY} BLOCK"])
def test_a_private_key_is_masked_line_by_line(kind):
    lines = [f"-----BEGIN {kind}-----", BODY, BODY, "a1B2c3d=", f"-----END {kind}-----"]
    assert redact("\n".join(lines)).split("\n") == [lines[0], MASK, MASK, MASK, lines[-1]]


def test_the_runs_own_secret_is_masked_whatever_its_shape(monkeypatch):
    monkeypatch.setattr(module, "_own", set())
    protect({"MY_TOKEN": "first half\nsecond half", "HOME": "/home/somebody", "DB_PASSWORD": "postgres"})
    protect({"AWS_BEARER_TOKEN_BEDROCK": "for bedrock", "AWS_SECRET_ACCESS_KEY": "for signing"})
    assert redact("for bedrock, for signing") == f"{MASK}, {MASK}"
    assert redact("import postgres") == "import postgres"
    assert redact("first half\nsecond half /home/somebody") == f"{MASK}\n{MASK} /home/somebody"
