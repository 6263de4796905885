"""Guards a command's output streams and its exit status. Status 1 is kept for a failed gate alone."""

import io
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO, cast

import click

from ali_agent.errors import AliAgentError, GateFailed, InputError, RunStopped
from ali_agent.installs import advice_for
from ali_agent.text import printable, shorten

INTERRUPTED = 130
_CLOSED_PIPE = 141  # What a shell reports for a program that SIGPIPE ended.
# The start of a line that GitHub Actions, Azure Pipelines or TeamCity would obey, such as `::warning::`.
_LOG_COMMAND = re.compile(r"^([^\S\n]*)(?=::|##\w*\[)", re.MULTILINE)


class _TextOnly:
    """A stream on which no text is a command to a CI log, and none fails for want of an encoding."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        encoding = self._stream.encoding or "utf-8"
        self._stream.write(_LOG_COMMAND.sub(r"\1'", text).encode(encoding, "replace").decode(encoding))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def guarded() -> Iterator[None]:
    """Whatever ends the block early is told in a line on standard error, and gets its own exit status."""
    out, err = (cast(TextIO, _TextOnly(stream or io.StringIO())) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err), _sigterm_as_ctrl_c():
        try:
            yield
            sys.stdout.flush()
        except click.exceptions.Exit:
            raise
        except BaseException as error:
            if isinstance(error, SystemExit) and error.code in (0, RunStopped.exit_status):
                raise
            status, message = _ending(error)
            _say_last(message)
            raise SystemExit(status) from None


def _ending(error: BaseException) -> tuple[int, str]:
    if isinstance(error, GateFailed):
        return error.exit_status, str(error)
    if isinstance(error, click.ClickException):
        error.show(usage := io.StringIO())
        return InputError.exit_status, usage.getvalue().rstrip()
    if isinstance(error, AliAgentError):
        return error.exit_status, f"Error: {error}"
    if isinstance(error, ModuleNotFoundError) and (advice := advice_for(error.name)):
        return InputError.exit_status, f"Error: {advice}"
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return INTERRUPTED, ""
    if isinstance(error, BrokenPipeError) or isinstance(error.__context__, BrokenPipeError):
        return _CLOSED_PIPE, ""  # Rich turns a closed pipe into SystemExit(1).
    if isinstance(error, OSError) and error.strerror:
        return RunStopped.exit_status, f"Error: {error.filename or 'The output failed'}: {error.strerror}."
    from ali_agent.models.credentials import redact

    if os.environ.get("ALI_AGENT_TRACEBACK"):
        return RunStopped.exit_status, redact("".join(traceback.format_exception(error)))
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return RunStopped.exit_status, (
        f"Error: unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: "
        f"{shorten(redact(str(error)), 300)}\nSet ALI_AGENT_TRACEBACK=1 to see the whole traceback."
    )


def _say_last(message: str) -> None:
    """A stream that cannot be written is pointed at nothing, or Python would fail on it again as it exits."""
    for stream, text in ((sys.stdout, ""), (sys.stderr, message and f"{printable(message)}\n")):
        try:
            stream.write(text)
            stream.flush()
        except OSError:
            with suppress(OSError), open(os.devnull, "wb") as nothing:
                os.dup2(nothing.fileno(), stream.fileno())


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """CI systems and containers stop a job with SIGTERM. Only the main thread may set a handler."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
