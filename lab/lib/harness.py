"""What the checks, the benchmark and the fuzzer share: the lab's files, the binary, ART, and a tally."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

type Arg = str | int | Path

SOURCES = Path(__file__).resolve().parents[1]
ROOT = SOURCES.parent
LAB = Path(os.environ.get("SHRINKER_LAB", Path.home() / ".cache/shrinker-lab")).resolve()
SAMPLE = ROOT / "testdata/sample"
FULL = os.environ.get("LAB_FULL") == "1"
CORES = len(os.sched_getaffinity(0))

APPS = ["apidemos", "appium-settings", "uiautomator2-server", "espresso-server"]
PROGRAMS = ["baksmali", "rhino", "scraper", "kotlin-mix", "rest-client"]
CORPUS = [*APPS, *PROGRAMS, "kotlinc"]
# CI has an unoptimised binary and a few minutes, so the quick checks take the cheapest entries.
CHECKED = CORPUS if FULL else ["appium-settings", "kotlin-mix"]
CHECKED_AFTER_R8 = CORPUS if FULL else ["kotlin-mix"]

# A JVM that starts fast, for tools that run for seconds.
JAVA = ["java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xshare:auto"]

SMALI = ":".join(
    f"/usr/share/java/{name}.jar"
    for name in ("smali", "smali-util", "dexlib2", "antlr3-runtime", "guava", "jcommander")
)

# Other people's code may open URLs, so it runs in a network namespace that has only loopback.
OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


class Failure(Exception):
    """One case of a check went wrong."""


@dataclass(frozen=True)
class Mode:
    """A way to run shrinker."""

    name: str
    options: tuple[str, ...] = ()
    needs_rules: bool = False
    fallback: bool = True


# Without the fallback, since handing back the input's own bytecode would prove nothing of the back end.
ROUND_TRIP = Mode("round-trip", ("--disable", "all"), fallback=False)
DEFAULT = Mode("default")
RENAME = Mode("rename", ("--rename",))
COMPLETE = Mode("complete", ("--complete-rules",), needs_rules=True)
MODES = {mode.name: mode for mode in (ROUND_TRIP, DEFAULT, RENAME, COMPLETE)}


def expect(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def execute(*command: Arg, timeout: float = 900, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end, whatever its status."""
    words = [str(word) for word in command]
    try:
        return subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="backslashreplace",
            timeout=timeout,
            check=False,
            **options,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"still running after {timeout} s: {' '.join(words)}") from None


def run(*command: Arg, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs a command that must succeed."""
    result = execute(*command, **options)
    output = head(result.stderr or result.stdout, 24)
    expect(result.returncode == 0, f"status {result.returncode}: {' '.join(result.args)[:600]}\n{output}")
    return result


def timed(command: list[Arg]) -> dict[str, float]:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        log.seek(0)
        expect(status == 0, f"status {os.waitstatus_to_exitcode(status)}: {log.read()}")
    return {"wall_s": wall, "cpu_s": usage.ru_utime + usage.ru_stime, "peak_rss_mib": usage.ru_maxrss // 1024}


def head(text: str, count: int) -> str:
    return "\n".join(line[:300] for line in text.splitlines()[:count])


@contextmanager
def setup_lock() -> Iterator[None]:
    LAB.mkdir(parents=True, exist_ok=True)
    with open(LAB / "setup.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def provide(proof: Path, *command: Arg) -> None:
    """Runs a set-up command, unless the file that it makes last exists."""
    if not proof.exists():
        with setup_lock():
            if not proof.exists():
                subprocess.run([str(word) for word in command], stdout=sys.stderr, check=True)


def from_maven(project: Path) -> Path:
    """A folder with the jars that the pom.xml in a folder depends on."""
    jars = LAB / "maven" / f"{project.name}-{digest(project / 'pom.xml')}"
    if not jars.exists():
        partial = jars.with_suffix(".partial")
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
        run("mvn", "-B", "-q", "--strict-checksums", "-f", project, goal, f"-DoutputDirectory={partial}")
        partial.rename(jars)
    return jars


def digest(*files: Path) -> str:
    """Names a cached result after what it was made from."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def tool(name: str) -> Path:
    provide(LAB / "bin/art-verify", SOURCES / "setup", "tools")
    return LAB / "bin" / name


def entry(name: str) -> Path:
    """The folder of a corpus entry."""
    provide(LAB / "corpus" / name / "rules.pro", SOURCES / "setup", "corpus", name)
    return LAB / "corpus" / name


def after_r8(name: str) -> Path:
    """The folder of R8's result for a corpus entry."""
    provide(entry(name) / "r8/.stamp", SOURCES / "setup", "r8", name)
    return entry(name) / "r8"


@functools.cache
def binary() -> Path:
    """$SHRINKER, or else a release build of this checkout."""
    if "SHRINKER" in os.environ:
        return Path(os.environ["SHRINKER"]).resolve()
    build = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(build, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return next(Path(path) for line in messages if (path := json.loads(line).get("executable")))


def scratch(*names: str) -> Path:
    """An empty folder under target/lab, which stays for whoever looks into a failure."""
    folder = ROOT.joinpath("target/lab", *names)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def shrink_command(app: Path, out: Path, mode: Mode, rules: Path | None, *options: Arg) -> list[Arg]:
    """`rules` is passed only in a mode that needs them."""
    command: list[Arg] = [] if mode.fallback else ["env", "SHRINKER_NO_FALLBACK=1", "SHRINKER_CHECK=1"]
    command += [binary(), app, "-o", out, *mode.options, *options]
    return [*command, "--rules", rules] if rules and mode.needs_rules else command


def shrink(app: Path, out: Path, mode: Mode = DEFAULT, rules: Path | None = None, *options: Arg) -> dict[str, Any]:
    """Returns the report."""
    report = out.with_suffix(".json")
    run(*shrink_command(app, out, mode, rules, "--report", report, *options))
    return read_report(report)


def read_report(report: Path) -> dict[str, Any]:
    return dict(json.loads(report.read_text()))


def rewrites(report: dict[str, Any]) -> Counter[str]:
    """How often each pass fired."""
    counts: Counter[str] = Counter()
    for row in report["passes"]:
        counts[row["name"]] += row["rewrites"]
    return counts


def art(app: Arg, *arguments: Arg, flags: Sequence[str] = (), **options: Any) -> subprocess.CompletedProcess[str]:
    return execute("prlimit", "--core=0", tool("art"), *flags, "-cp", app, *arguments, **options)


def first_difference(expected: str, actual: str) -> str:
    before, after = expected.splitlines() + ["(the end)"], actual.splitlines() + ["(the end)"]
    for number, (old, new) in enumerate(zip(before, after), 1):
        if old != new:
            return f"line {number}: expected {old[:200]!r}, got {new[:200]!r}"
    return "the same output"


def read_known(name: str) -> dict[str, str]:
    """The lines `CASE  REASON` of a file in lab/known."""
    lines = (SOURCES / "known" / name).read_text().splitlines()
    return {words[0]: words[1] for line in lines if (words := line.split(None, 1)) and not line.startswith("#")}


def tally[T](
    cases: Iterable[T], check: Callable[[T], str | None], name: Callable[[T], str] = str, jobs: int = CORES
) -> int:
    """Checks each case, prints the failures and whatever a check returns, and returns an exit status."""

    def attempt(case: T) -> bool:
        try:
            if remark := check(case):
                print(f"{name(case)}: {remark}", flush=True)
        except Failure as failure:
            print(f"FAILED {name(case)}: {failure}".replace("\n", "\n    "), flush=True)
            return False
        return True

    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(attempt, cases))
    print(f"{Path(sys.argv[0]).name}: {results.count(True)} passed, {results.count(False)} failed", flush=True)
    return 0 if results and all(results) else 1


def die(message: str) -> NoReturn:
    sys.exit(f"{Path(sys.argv[0]).name}: {message}")
