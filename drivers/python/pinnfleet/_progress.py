"""The progress bar."""

import sys
from typing import Any

from tqdm.auto import tqdm


class Watcher:
    """Shows the library's progress and messages on standard error, from `with` to its end."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._bar: tqdm[Any] | None = None

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def on_progress(self, runs_done: int, runs: int, steps_done: int, steps: int) -> None:
        if not self._shown:
            return
        done, total, unit = (steps_done, steps, "step") if steps > 0 else (runs_done, runs, "run")
        if self._bar is None:
            self._bar = tqdm(total=total, initial=done, unit=unit, unit_scale=steps > 0, leave=False)
        self._bar.update(done - self._bar.n)

    def on_message(self, text: str) -> None:
        if self._shown:
            tqdm.write(text, file=sys.stderr)
