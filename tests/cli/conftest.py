import pytest


@pytest.fixture(autouse=True)
def _no_certificates(monkeypatch, tmp_path):
    """The stand-ins speak plain HTTP, and loading the system's certificates is a quarter of a run's time."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
