"""Sees which files the user's code looks at, since saved results hold only while those stay as they are."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

# What the code did, and to which path. src/sightings.rs lists the kinds.
Sighting = tuple[str, bytes]

# Compiled code opens files without telling Python. These packages are known to leave that to Python, and
# so is the standard library but for a few modules.
OPEN_THROUGH_PYTHON = {"numpy", "pandas", "scipy", "sklearn", "regex", "yaml", "markupsafe", "charset_normalizer"}
UNSEEN_MODULES = ("_dbm", "_gdbm", "_multiprocessing")
STARTS_OF_OTHER_CODE = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork")
# These functions of `os.path` and `pathlib` want to know only whether a path is there.
PROBES = ("exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink", "realpath")
DEVICES = ("/dev/null", "/dev/tty", "/dev/std", "/dev/fd/", "/dev/urandom", "/dev/random", "/proc/", "/sys/")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# It gives the folder of installed packages, and the name of one of them.
INSTALLED = re.compile(r"(.*/(?:site|dist)-packages/)([^/]+)")

real_stat = os.stat


def exists(path: str) -> bool:
    try:
        real_stat(path)
    except (OSError, ValueError):
        return False
    return True


def source_of(path: str) -> str:
    """The module's source, if the path is its compiled copy."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) != "__pycache__":
        return path
    return os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py")


def package_of(path: str, installed: re.Match[str]) -> str:
    """One file that stands for a whole installed package, since installing it again replaces all its files."""
    start = os.path.join(installed[0], "__init__.py")
    return start if exists(start) else path


class Footprint:
    """Collects sightings from Python's audit events."""

    def __init__(self, folder: str) -> None:
        """The code imports its own modules from `folder`."""
        self.folder = folder
        self.known: set[tuple[str, str]] = set()
        self.fresh: list[tuple[str, str]] = []
        # What the code has made anew is no input, even if it reads that later.
        self.made: set[str] = set()
        self.modules = set(sys.modules)
        handlers: dict[str, Callable[..., None]] = {
            "open": self.opened,
            "import": self.imported,
            "os.listdir": self.listed,
            "os.scandir": self.listed,
            "sqlite3.connect": self.connected,
            "tempfile.mkdtemp": self.made.add,
            "tempfile.mkstemp": self.made.add,
            "ctypes.dlopen": lambda name: self.add("hidden", "") if name else None,
            **dict.fromkeys(STARTS_OF_OTHER_CODE, lambda *_: self.add("hidden", "")),
        }

        def hear(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](*arguments)

        self.add("read", sys.executable)
        sys.addaudithook(hear)
        for name in ("stat", "lstat", "access"):
            setattr(os, name, Asking(getattr(os, name), self))

    def take(self) -> list[Sighting]:
        """What is new since the last call."""
        if len(sys.modules) != len(self.modules):
            self.look_at_modules()
        fresh, self.fresh = self.fresh, []
        return [(kind, os.fsencode(path)) for kind, path in fresh]

    def add(self, kind: str, path: str) -> None:
        if (kind, path) not in self.known:
            self.known.add((kind, path))
            self.fresh.append((kind, path))

    def saw(self, kind: str, named: Any) -> None:
        """Notes a look at a path, as a function of `os` takes it."""
        if isinstance(named, int):
            return
        path = source_of(os.path.abspath(os.fsdecode(named)))
        if installed := INSTALLED.match(path):
            if kind == "read":
                self.add(kind, package_of(path, installed))
        elif not path.startswith((STANDARD_LIBRARY, *DEVICES)) and not self.has_made(path):
            self.add(kind, path)

    def has_made(self, path: str) -> bool:
        while self.made and path not in self.made and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return path in self.made

    def opened(self, path: Any, _mode: str | None, flags: int) -> None:
        if flags & (os.O_TRUNC | os.O_EXCL) and not isinstance(path, int):
            self.made.add(os.path.abspath(os.fsdecode(path)))
        elif not flags & os.O_WRONLY:
            self.saw("read", path)

    def imported(self, name: str, *_: Any) -> None:
        """A module that is put beside the code later would be imported in place of what was found, or was not."""
        if "." not in name:
            for candidate in (name + ".py", os.path.join(name, "__init__.py")):
                path = os.path.join(self.folder, candidate)
                if not exists(path):
                    self.saw("absent", path)

    def listed(self, path: Any) -> None:
        # The importer lists the folder of the code, which holds outputs too. Above this frame is that of `hear`.
        if not sys._getframe(2).f_code.co_filename.startswith("<frozen importlib"):
            self.saw("read", "." if path is None else path)

    def connected(self, database: Any) -> None:
        path = os.fsdecode(database)
        if path.startswith("file:"):
            self.add("hidden", "")
        elif path not in ("", ":memory:"):
            self.saw("read", path)
            # Changes may lie in the write-ahead log alone.
            if exists(path + "-wal"):
                self.saw("read", path + "-wal")
            else:
                self.saw("absent", path + "-wal")

    def look_at_modules(self) -> None:
        modules = dict(sys.modules)
        for name in modules.keys() - self.modules:
            file = getattr(modules[name], "__dict__", {}).get("__file__")
            if not isinstance(file, str) or not file.endswith(".so"):
                continue
            if installed := INSTALLED.match(file):
                is_seen = installed[2] in OPEN_THROUGH_PYTHON
            else:
                is_seen = file.startswith(STANDARD_LIBRARY) and name not in UNSEEN_MODULES
            if not is_seen:
                self.add("hidden", "")
        self.modules = set(modules)


class Asking:
    """Stands in for a function of `os` that asks about a path, which raises no audit event."""

    def __init__(self, function: Callable[..., Any], footprint: Footprint) -> None:
        self.function = function
        self.footprint = footprint
        for supporting in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if function in supporting:
                supporting.add(self)

    def __call__(self, path: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(path, (str, bytes, os.PathLike)) and options.get("dir_fd") is None:
            if is_probe(sys._getframe(1)) or self.function.__name__ == "access":
                self.footprint.saw("present" if exists(os.fsdecode(path)) else "absent", path)
            else:
                self.footprint.saw("read", path)
        return self.function(path, *arguments, **options)


def is_probe(caller: FrameType) -> bool:
    """`pathlib` asks through a method of its own, so the caller's caller may be the one that tells."""
    asker = caller.f_back if caller.f_code.co_name in ("stat", "lstat") and caller.f_back else caller
    return asker.f_code.co_name.endswith(PROBES)
