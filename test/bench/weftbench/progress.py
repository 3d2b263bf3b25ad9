"""Shows how far a run has come: one changing line on a terminal, a line a launch elsewhere."""

import shutil
import sys
import time


class Progress:
    def __init__(self, launches: int) -> None:
        self._launches = launches
        self._launch = 0
        self._title = ""
        self._start = time.monotonic()

    def add_launch(self) -> None:
        self._launches += 1

    def begin(self, title: str) -> None:
        self._launch += 1
        self._title = title
        if sys.stderr.isatty():
            self.show("starting")
        else:
            print(self._line(), file=sys.stderr)

    def show(self, detail: str) -> None:
        self._rewrite(f"{self._line()}: {detail}")

    def warn(self, text: str) -> None:
        self.clear()
        print(f"bench: {text}", file=sys.stderr)

    def clear(self) -> None:
        self._rewrite("")

    def _line(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        return f"[{self._launch}/{self._launches} {minutes}:{seconds:02}] {self._title}"

    @staticmethod
    def _rewrite(line: str) -> None:
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\033[K{line[:width]}", end="", file=sys.stderr, flush=True)
