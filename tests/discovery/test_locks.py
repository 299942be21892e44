import pytest

from pr_debate.change.load import from_documents
from pr_debate.change.rules import Rules
from pr_debate.change.select import select
from pr_debate.discovery.citations import check
from pr_debate.discovery.gather import discover

# One package of each format.
ENTRIES = {
    "package-lock.json": """\
    "node_modules/NAME": {
      "version": "VERSION",
      "resolved": "https://HOST/NAME-VERSION.tgz",
      "integrity": "sha512-HASH"
    },
""",
    "yarn.lock": 'NAME@^1.0.0:\n  version "VERSION"\n  resolved "https://HOST/NAME-VERSION.tgz#HASH"\n\n',
    "pnpm-lock.yaml": "  NAME@VERSION:\n    resolution: {integrity: sha512-HASH, tarball: https://HOST/a}\n\n",
    "Cargo.lock": """\
[[package]]
name = "NAME"
version = "VERSION"
source = "registry+https://HOST/index"
checksum = "HASH"

""",
    "uv.lock": """\
[[package]]
name = "NAME"
version = "VERSION"
wheels = [
    { url = "https://HOST/NAME-VERSION.whl", hash = "sha256:HASH", upload-time = "2025-01-01T10:00:00.5Z" },
]

""",
    "Pipfile.lock": """\
        "NAME": {
            "hashes": [
                "sha256:HASH"
            ],
            "index": "https://HOST/simple",
            "version": "==VERSION"
        },
""",
    "go.sum": "HOST/NAME vVERSION h1:HASH=\n",
}


def entry(path, name, version="1.0.0", host="registry.example.org", hashed="a1" * 20):
    text = ENTRIES[path].replace("NAME", name).replace("VERSION", version)
    return text.replace("HOST", host).replace("HASH", hashed)


def digest(change):
    return discover(select(change, Rules())[0], part_chars=50_000).evidence


@pytest.mark.parametrize("path", ENTRIES)
def test_what_is_suspect_is_never_lost_among_upgrades(change_of, path):
    names = [f"pkg{number}x" for number in range(300)]
    before = "".join(entry(path, name) for name in (*names, "swapped", "calm", "moved"))
    after = "".join(entry(path, name, "1.1.0", hashed="b2" * 20) for name in names)
    after += entry(path, "swapped", hashed="c3" * 20) + entry(path, "calm")
    after += entry(path, "moved", "2.0.0", host="mirror.example.net")
    change = change_of({path: before}, {path: after})
    evidence = digest(change)

    def under(why):
        return "\n".join(item.text for item in evidence if why in item.why)

    assert "swapped" in under("no version does")
    assert "pkg" not in under("no version does")
    if path != "go.sum":  # there a host is part of the package's name
        assert "mirror.example.net" in under("new host")
        assert "moved" in under("new host")
    assert "pkg0x" in under("other changed lines")
    assert "1.1.0" in under("other changed lines") or path == "go.sum"
    assert len(under("")) < 8_000
    assert not any(hashed in under("other changed lines") for hashed in ("a1a1", "b2b2", "c3c3"))
    for row in under("no version does").split("\n"):
        assert row == "..." or check(path, row, None, change, evidence).verified


@pytest.mark.parametrize("path", [path for path in ENTRIES if path != "go.sum"])
def test_a_move_to_a_mirror_is_short_and_hides_nothing_else(change_of, path):
    names = [f"pkg{number}x" for number in range(300)]
    before = "".join(entry(path, name) for name in (*names, "swapped", "stray"))
    after = "".join(entry(path, name, host="mirror.example.net/all") for name in names)
    after += entry(path, "swapped", host="mirror.example.net/all", hashed="c3" * 20)
    after += entry(path, "stray", host="mirror.example.net/intruder")

    evidence = digest(change_of({path: before}, {path: after}))

    alarms = "\n".join(f"{item.why}\n{item.text}" for item in evidence if item.why.startswith("lock file:"))
    assert all(word in alarms for word in ("example.net/all", "more addresses", "swapped", "intruder"))
    assert len(alarms) < 5_000


def test_a_new_field_beside_each_download_is_no_alarm_but_traded_addresses_are(change_of):
    before = "".join(entry("uv.lock", name) for name in ("one", "two", "three"))
    traded = before.replace("/one-", "/?-").replace("/three-", "/one-").replace("/?-", "/three-")

    def alarms(after):
        evidence = digest(change_of({"uv.lock": before}, {"uv.lock": after}))
        return [item for item in evidence if item.why.startswith("lock file:")]

    assert not alarms(before.replace("upload-time", "upload_time"))
    assert alarms(traded)


def test_a_new_lock_file_shows_each_host_once():
    text = "".join(entry("yarn.lock", f"pkg{number}") for number in range(500))
    evidence = digest(from_documents({"yarn.lock": text.encode()}))
    assert [item.text.count("https://") for item in evidence if "new host" in item.why] == [1]
    assert not any("no version does" in item.why for item in evidence)
