"""`sandbox-setup`, and engines that fail."""

import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from pr_debate.change import load
from pr_debate.sandbox import setup as installer
from pr_debate.sandbox.experiment import NewFile
from pr_debate.sandbox.lab import Lab, SandboxUnavailable
from pr_debate.settings import Settings
from tests.sandbox.samples import BASE, HEAD, both_engines, experiment

SECRET = "planted-index-password"


@both_engines
def test_the_set_up_runs_once_on_the_default_branch_and_what_it_installed_is_read_only(make_lab):
    setup = """
        mkdir -p /deps/bin web/node_modules dist
        cp src/stats/__init__.py /deps/seen
        cat /proc/sys/kernel/random/uuid > web/node_modules/stamp
        echo 1.0 > src/stats/_version.py
        touch dist/built.js web/app.js ~/.npmrc
    """
    lab = make_lab(BASE | {"web/app.ts": ""}, sandbox_setup=setup)
    with ThreadPoolExecutor() as pool:
        stamps = {run.output for run in pool.map(lab.command, ["cat web/node_modules/stamp"] * 3)}
    assert [len(stamp) for stamp in stamps] == [36]
    assert lab.command("grep -q 'else 0' /deps/seen && cat src/stats/_version.py").output == "1.0"
    assert lab.command("touch /deps/x web/node_modules/x").output.count("Read-only file system") == 2
    assert lab.command("touch web/new && test ! -e dist -a ! -e web/app.js -a ! -e ~/.npmrc").passed
    proof = lab.prove(experiment(files=[NewFile(path="web/node_modules/x.js", text="")]))
    assert "read-only" in proof.reason


def test_the_set_up_waits_for_a_first_run_and_has_the_network(make_lab):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        connect = f'python3 -c "import socket; socket.create_connection({listener.getsockname()})"'
        lab = make_lab(sandbox_setup=connect)
        assert connect in lab.description
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert not lab.command(connect).passed
        listener.accept()[0].close()


@both_engines
def test_named_variables_reach_the_set_up_alone(make_lab, monkeypatch):
    monkeypatch.setenv("INDEX", f"https://me:{SECRET}@index.invalid/simple")
    monkeypatch.setenv("UNNAMED", "unnamed")
    monkeypatch.setenv("PR_DEBATE_SANDBOX_ENV", "INDEX\nCHANNEL = planted-channel")
    lab = make_lab(sandbox_setup='echo "${#INDEX} $CHANNEL [$UNNAMED]" > /deps/seen; echo $INDEX > ~/.netrc')
    assert lab.command("cat /deps/seen").output == f"{len(os.environ['INDEX'])} [masked] []"
    assert lab.command('test -z "$INDEX$CHANNEL"').passed


@pytest.mark.parametrize(
    ("setup", "names", "message"),
    [
        (
            "echo no route to $NPM_TOKEN; false\ntrue",
            "NPM_TOKEN",
            r"(?s)exited with 1.*no route to \[masked\]",
        ),
        ("echo $NPM_TOKEN > .npmrc", "NPM_TOKEN", "left a credential in /tree/.npmrc"),
        ("true", "NPM_TOKEN, NO_SUCH", "names NO_SUCH, which is not set"),
        ("true", SECRET, "names a variable, which is not set"),
    ],
)
def test_a_failed_set_up_is_explained_every_time(make_lab, monkeypatch, setup, names, message):
    monkeypatch.setenv("NPM_TOKEN", SECRET)
    monkeypatch.setenv("PR_DEBATE_SANDBOX_ENV", names)
    lab = make_lab(sandbox_setup=setup)
    for call in (
        lambda: lab.prove(experiment()),
        lambda: lab.command("true"),
        lambda: lab.rerun(experiment()),
    ):
        with pytest.raises(SandboxUnavailable, match=message) as raised:
            call()
        assert SECRET not in str(raised.value)


def test_a_link_that_the_set_up_makes_brings_no_host_file_in(make_lab, tmp_path):
    (tmp_path / "planted").write_text("planted-content")
    lab = make_lab(sandbox_setup=f"ln -s {tmp_path} node_modules")
    assert "No such file" in lab.command("cat node_modules/planted").output


def test_the_tree_wins_over_what_was_installed_in_its_place(make_lab):
    lab = make_lab(BASE, {"vendor/own": "own"}, sandbox_setup="mkdir vendor; touch vendor/installed")
    assert lab.command("ls vendor").output == "own"
    assert lab.command("ls vendor", "base").output == "installed"


def test_an_installed_copy_does_not_shadow_a_python_tree(make_lab, monkeypatch):
    quick = installer._VENV.replace("venv", "venv --without-pip")  # pip takes seconds to unpack
    monkeypatch.setattr(installer, "_VENV", quick)
    setup = "cp -r src/stats $VIRTUAL_ENV/lib/python3*/site-packages"
    lab = make_lab(BASE | {"pyproject.toml": ""}, sandbox_setup=setup)
    assert lab.command("PYTHONPATH= python3 -c 'import stats; print(stats.mean([]))'").output == "0"
    assert lab.prove(experiment()).outcome == "reproduced"


@pytest.mark.skipif(not shutil.which("node", path="/usr/local/bin:/usr/bin"), reason="/usr has no Node")
def test_an_installed_copy_does_not_shadow_a_node_tree(make_lab):
    base = {"package.json": '{"name": "own"}', "index.js": "module.exports = 'base'"}
    setup = "mkdir -p node_modules/own; cp index.js node_modules/own"
    lab = make_lab(base, {"index.js": "module.exports = 'head'"}, sandbox_setup=setup)
    assert lab.command("node -p \"require('own')\"").output == "head"


def test_a_missing_bubblewrap_is_explained_and_nothing_runs(make_lab, monkeypatch, tmp_path):
    lab = make_lab()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailable, match="apt-get install bubblewrap"):
        lab.command(f"echo > {tmp_path}/ran")
    assert not (tmp_path / "ran").exists()


def test_a_bubblewrap_that_cannot_start_is_no_failing_test(make_lab, monkeypatch):
    monkeypatch.setattr("pr_debate.sandbox.bubblewrap._ISOLATION", ["--too-new"])
    with pytest.raises(SandboxUnavailable, match=r"Unknown option --too-new\. It needs bubblewrap 0\.8"):
        make_lab().prove(experiment())


def test_with_no_sandbox_set_nothing_runs(make_lab):
    with pytest.raises(SandboxUnavailable, match="No sandbox is set"):
        make_lab(sandbox="none").command("true")


def test_a_change_without_a_repository_has_no_sandbox():
    change = load.from_documents({path: text.encode() for path, text in HEAD.items()})
    lab = Lab(Settings(sandbox="bubblewrap"), os.environ, change, change.base)
    with lab, pytest.raises(SandboxUnavailable, match="without its repository"):
        lab.prove(experiment())
