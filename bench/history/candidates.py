"""Picks the commits that are worth a run, from git's data alone."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

import paths
from repository import Overlay, Repository

MAX_STALE_LINES = 400
MAX_FIX_LINES = 120
DAYS_BACK = 365
HINTED_DAYS_BACK = 1200
GALLOP = (25, 120, 400)
# "A regression test" is said of any bug. Git's expressions cannot look ahead, so what may follow is listed.
HINT = (
    r"(a|the|fix\w*:?) (\w+ )?regression($|[^ s]| [^tc]| that| cau)"
    r"|regress(ed|ion (in|from|intro|since|where|with))|\bbroke\b|since v?[0-9]+\.|used to work"
    r"|(introduced|broken|caused) (in|by|since) (the )?(v?[0-9]|#|commit|version|PR|http|[0-9a-f]{7})"
    r"|(accidental|inadvertent|unintentional)ly (remov|chang|drop|bro|intro)"
)
WEAK_HINT = r"revert|restor|no longer|\bagain\b|backwards?.compat|\b[0-9a-f]{7,40}\b"
FIX = r"fix|bug|crash|correct|handle|\bdon.?t\b|\bnot\b|avoid|prevent|preserve|allow|#[0-9]"


@dataclass
class Commit:
    id: str
    parent: str
    message: str
    added: dict[str, int]
    removed: dict[str, int]

    def sources(self) -> list[str]:
        return list(filter(paths.is_source, self.added))

    def size(self) -> int:
        return sum(self.added[path] + self.removed[path] for path in self.sources())

    def tests(self, lines: dict[str, int]) -> list[str]:
        """The test files with such lines, those with most first."""
        return sorted((it for it in lines if lines[it] and paths.is_test(it)), key=lambda it: -lines[it])

    def overlay(self, test: str, commit: str) -> Overlay:
        return {"commit": commit, "paths": [path for path in self.added if paths.goes_with(path, test)]}


def history(repository: Repository, since: str) -> list[Commit]:
    """Commits that change source, in order of id, which is as good as random."""
    options = ["--no-merges", "--no-renames", "--numstat", f"--since={since}", "--format=%x00%H %P%x00%B%x00"]
    fields = repository.git("log", *options, repository.tip).split("\0")[1:]
    commits = []
    for start in range(0, len(fields), 3):
        ids, message, numbers = fields[start : start + 3]
        rows = re.findall(r"(?m)^(\d+)\t(\d+)\t(.+)$", numbers)
        added, removed = ({row[2]: int(row[column]) for row in rows} for column in (0, 1))
        commit, _, parent = ids.partition(" ")
        commits.append(Commit(commit, parent, message, added, removed))
    return sorted((it for it in commits if it.parent and it.sources()), key=lambda it: it.id)


def rewritten_test(repository: Repository, commit: Commit) -> str | None:
    """A test file that lost a line other than by formatting or moving it."""
    if commit.size() > MAX_STALE_LINES:
        return None
    for test in commit.tests(commit.removed):
        lines = repository.git("diff", "-U0", commit.parent, commit.id, "--", test).splitlines()[4:]
        added = "".join(re.sub(r"[\s'\",;]", "", line[1:]) for line in lines if line.startswith("+"))
        for line in lines:
            is_code = line.startswith("-") and not re.match(r"-\s*(#|//|import |from |use )", line)
            if is_code and re.sub(r"[\s'\",;]", "", line[1:]) not in added:
                return test
    return None


def fixes(repository: Repository, commits: list[Commit], since: str) -> list[tuple[Commit, bool]]:
    """Small changes that add to a test, each with whether it hints at a regression. Those come first."""
    prose = [
        ":(icase)change*",
        ":(icase)history*",
        ":(icase)news*",
        ":(icase)docs/*change*",
        "*test*",
        "*spec*",
    ]
    search = ["--no-merges", f"--since={since}", "--format=%H", "-s", "-i", f"-G{HINT}"]
    hinted_in_diff = set(repository.git("log", *search, repository.tip, "--", *prose).split())
    ranked = []
    for commit in commits:
        if commit.tests(commit.added) and commit.size() <= MAX_FIX_LINES:
            strong, weak, fix = (re.search(it, commit.message, re.I) for it in (HINT, WEAK_HINT, FIX))
            signs = [strong, commit.id in hinted_in_diff, weak, fix and commit.size() <= 20, fix]
            ranked += [(rank, commit) for rank, sign in enumerate(signs) if sign][:1]
    return [(commit, rank < 2) for rank, commit in sorted(ranked, key=lambda it: it[0])]


def suspects(repository: Repository, fix: Commit) -> list[str]:
    """Commits that the fix names, then those that last wrote the lines at or next to its edits."""
    named = [
        repository.git("rev-parse", "-q", "--verify", f"{word}^{{commit}}", check=False).strip()
        for word in re.findall(r"\b[0-9a-f]{7,40}\b", fix.message)
    ]
    blamed: Counter[str] = Counter()
    for path in fix.sources()[:3]:
        diff = repository.git("diff", "-U0", fix.parent, fix.id, "--", path)
        ranges = [
            f"-L{start},+{max(int(count or 1), 1)}"
            for start, count in re.findall(r"(?m)^@@ -([1-9]\d*),?(\d*)", diff)
        ]
        if ranges:
            lines = repository.git("blame", "-wls", *ranges, fix.parent, "--", path, check=False)
            blamed.update(re.findall(r"(?m)^[0-9a-f]{40}", lines))
    return list(dict.fromkeys([*filter(None, named), *(commit for commit, _ in blamed.most_common(2))]))


def rewrites(repository: Repository, commit: str, files: list[str]) -> bool:
    """A commit that only adds code may bring a bug, but seldom breaks what worked."""
    numbers = repository.git("show", "-w", "--format=", "--numstat", commit, "--", *files)
    rows = re.findall(r"(?m)^(\d+)\t(\d+)", numbers)
    return any(int(removed) * 4 >= int(added) > 0 for added, removed in rows)


def names_used(repository: Repository, fix: Commit) -> set[str]:
    """What the fix's test file imports, and the methods and keywords in its new lines."""
    test = fix.tests(fix.added)[0]
    added = "\n".join(re.findall(r"(?m)^\+.*", repository.git("diff", "-U0", fix.parent, fix.id, "--", test)))
    imports = " ".join(re.findall(r"(?m)^from \S+ import (\([^)]*|.*)", repository.read(fix.id, test)))
    return {*re.findall(r"(?<=\.)\w+_\w+(?=\()|\w+_\w+(?==)", added), *re.findall(r"\w*[_A-Z]\w+", imports)}


def in_source(repository: Repository, commit: str, names: set[str]) -> set[str]:
    if not names:
        return set()
    sources = [f"*{ending}" for ending in paths.LANGUAGES]
    search = ["-howE", "|".join(names), commit, "--", *sources, ":!*test*"]
    return set(repository.git("grep", *search, check=False).split())


def steps_back(repository: Repository, fix: Commit, hinted: bool) -> list[str]:
    """Where to look for what the fix mends, latest first. Only a hint is worth a search without a suspect."""
    now = int(repository.git("log", "-1", "--format=%ct", fix.id))
    since = f"--max-age={now - (HINTED_DAYS_BACK if hinted else DAYS_BACK) * 86400}"
    earlier = repository.git("rev-list", "--min-parents=1", since, fix.parent).split()
    steps = {it for it in suspects(repository, fix) if hinted or rewrites(repository, it, fix.sources())}
    found = [it for distance, it in enumerate(earlier) if it in steps or (hinted and distance in GALLOP)]
    if not found:
        return []
    # A test cannot have passed before the names that it uses existed, and a search is cheaper than a run.
    names = in_source(repository, fix.parent, names_used(repository, fix))
    return list(takewhile(lambda step: in_source(repository, f"{step}^", names) == names, found))
