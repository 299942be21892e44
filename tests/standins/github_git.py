"""The bare repository behind the GitHub stand-in."""

import os
import re
import subprocess

from tests.repos import GIT_ENV

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class BareRepo:
    def __init__(self, path, default_branch):
        self.path = path
        path.mkdir()
        self.git("init", "-q", "--bare", "--template=", "-b", default_branch)
        with (path / "config").open("a") as config:
            config.write("[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n")
            config.write("[maintenance]\nauto = false\n")

    def run(self, *args, data=b"", env=None):
        env = {"PATH": os.environ["PATH"], "GIT_DIR": str(self.path), **GIT_ENV, **(env or {})}
        return subprocess.run(["git", *args], input=data, env=env, cwd=self.path, capture_output=True)

    def git(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode(errors="replace").rstrip("\n")

    def resolve(self, name):
        """The id that `name` stands for, or None."""
        if re.fullmatch(r"refs(/[\w-]+)+", name) and (loose := self.path / name).is_file():  # saves a process
            return loose.read_text().strip()
        return self.run("rev-parse", "-q", "--verify", f"{name}^{{object}}").stdout.decode().strip() or None

    def is_ancestor(self, older, newer):
        return self.run("merge-base", "--is-ancestor", older, newer).returncode == 0

    def files(self, ref):
        entries = [entry.split("\t", 1) for entry in self.git("ls-tree", "-rz", ref).split("\0") if entry]
        blobs = {path: about.split()[2] for about, path in entries if " blob " in about}
        rest = self.run("cat-file", "--batch=%(objectsize)", data="\n".join(blobs.values()).encode()).stdout
        files = {}
        for path in blobs:
            size, _, rest = rest.partition(b"\n")
            files[path], rest = rest[: int(size)].decode(errors="replace"), rest[int(size) + 1 :]
        return files

    def write_tree(self, base, entries):
        """The tree `base` (or an empty one) with the Git Data API's `entries` written over it."""
        index = {"GIT_INDEX_FILE": str(self.path / "scratch-index")}
        sources = [self.path / f"scratch-{number}" for number in range(len(entries))]
        for source, entry in zip(sources, entries, strict=True):
            source.write_bytes(entry["content"].encode())
        blobs = self.git("hash-object", "-w", "--no-filters", *sources).split()
        listing = "".join(
            f"{e['mode']} {blob}\t{e['path']}\0" for e, blob in zip(entries, blobs, strict=True)
        )
        self.git("read-tree", base or "--empty", env=index)
        self.git("update-index", "-z", "--index-info", data=listing.encode(), env=index)
        return self.git("write-tree", env=index)

    def write_commit(self, tree, parents, message):
        options = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", tree, *options, data=message.encode())

    def hunks(self, base, head, paths):
        """For each of `paths` that the change touches, its hunks as `{side: range of lines}`."""
        words = iter(self.git("diff", "-z", "-M", "--name-status", f"{base}...{head}").split("\0")[:-1])
        hunks = {}
        for status in words:
            names = [next(words) for _ in range(2 if status.startswith("R") else 1)]
            if names[-1] in paths:
                diff = self.git("--literal-pathspecs", "diff", "-M", f"{base}...{head}", "--", *names)
                hunks[names[-1]] = [
                    {"LEFT": _lines(*numbers[:2]), "RIGHT": _lines(*numbers[2:])}
                    for numbers in _HUNK.findall(diff)
                ]
        return hunks

    def serve(self, method, path, query, headers, body):
        """One smart HTTP exchange, as (status, headers, body)."""
        env = {
            "GIT_PROJECT_ROOT": str(self.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        head, _, content = self.run("http-backend", data=body, env=env).stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200")[:3]), fields, content


def _lines(start, count):
    return range(int(start), int(start) + int(count or 1))
