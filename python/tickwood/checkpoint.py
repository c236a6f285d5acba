"""A sweep's finished episodes, in a file that survives a kill.

The file is JSON Lines. The first line is {"tickwood_sweep": 1, "plan": ...}, and each of the
others is {"episode": key, "rows": [...]}, with "code", a fingerprint, if Python ran in it.
"""

import fcntl
import json
import os
from pathlib import Path
from typing import Any

from .errors import BusyError, MismatchError, StorageError
from .tables import Rows


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str], plan: dict[str, Any], code: str) -> None:
        self.path = Path(path)
        self.finished: dict[str, Rows] = {}
        self.by_other_code: set[str] = set()
        self._code = code
        self._file = self.path.open("a+b")
        try:
            self._lock()
            self._load(json.dumps({"tickwood_sweep": 1, "plan": plan}).encode() + b"\n")
        except BaseException:
            self.close()
            raise

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(f"another sweep is writing {self.path}") from None

    def _load(self, header: bytes) -> None:
        self._file.seek(0)
        first = self._file.readline()
        if not header.startswith(first):
            raise MismatchError(
                f"{self.path} is not the checkpoint of a sweep with this model, steps, until, "
                "metrics and every; choose another file"
            )
        if first != header:
            self._append(header[len(first) :])
            return
        whole = len(header)
        for number, line in enumerate(self._file, 2):
            if not line.endswith(b"\n"):
                self._file.truncate(whole)  # a kill cut it short
                return
            try:
                record = json.loads(line)
                self.finished[record["episode"]] = record["rows"]
                if record.get("code", self._code) != self._code:
                    self.by_other_code.add(record["episode"])
            except (ValueError, KeyError, TypeError):
                raise StorageError(f"line {number} of {self.path} is damaged") from None
            whole += len(line)

    def _append(self, line: bytes) -> None:
        self._file.write(line)
        self._file.flush()

    def add(self, episode: str, rows: Rows) -> None:
        code = {"code": self._code} if self._code else {}
        self._append(json.dumps({"episode": episode, "rows": rows} | code).encode() + b"\n")

    def close(self) -> None:
        self._file.close()
