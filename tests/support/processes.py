"""Runs commands in real processes, forked from one that has done the imports, and harms them at a chosen step."""

import itertools
import multiprocessing
import os
import signal
import sqlite3
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from tests.support.shared import REPOSITORY
from vaultlearn.cli.main import cli

AUDITED_STEPS = ("os.rename", "os.remove", "os.mkdir", "subprocess.Popen")
PATIENCE_SECONDS = 600


class Finished(NamedTuple):
    status: int  # negative for a signal
    output: str


class Process:
    """`prepare` is called in the new process before the command."""

    def __init__(self, *arguments, prepare=None):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.support.preloaded"])
        descriptor, self._output = tempfile.mkstemp()
        os.close(descriptor)
        task = ([str(each) for each in arguments], dict(os.environ), os.getcwd(), self._output, prepare)
        self._process = context.Process(target=_run_command, args=task)
        with mock.patch.dict(os.environ, PYTHONPATH=str(REPOSITORY)):  # the fork server isn't given our import path
            self._process.start()

    def is_running(self):
        return self._process.is_alive()

    def wait(self):
        self._process.join(PATIENCE_SECONDS)
        self._process.kill()
        output = Path(self._output).read_text(encoding="utf-8", errors="replace")
        os.unlink(self._output)
        assert "Traceback" not in output, output
        return Finished(self._process.exitcode, output)


def run(*arguments, prepare=None):
    return Process(*arguments, prepare=prepare).wait()


def signal_at(step, number, delay=0):
    """The process gets the signal `delay` seconds after it has come to this step."""
    return partial(_at_each_step, partial(_signal_if_due, step, number, delay))


def list_steps_in(path):
    """The process writes the kind of each step to this file."""
    return partial(_at_each_step, partial(_note_step, os.fspath(path)))


def limit(name, value):
    """The process runs under one of the `resource` module's limits."""
    return partial(_set_limit, name, value)


def _run_command(arguments, environment, folder, output, prepare):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    # A test run that a shell started in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    if prepare:
        prepare()
    cli(arguments)


def _at_each_step(act):
    """A step is a change to a file or folder, an SQL statement, or the start of a program."""
    steps, connect = itertools.count(), sqlite3.connect

    def step(kind):
        act(next(steps), kind)

    class Connection(sqlite3.Connection):
        def execute(self, *arguments):
            step("sql")
            return super().execute(*arguments)

    sqlite3.connect = partial(connect, factory=Connection)
    sys.addaudithook(lambda event, _arguments: event in AUDITED_STEPS and step(event))


def _signal_if_due(due, number, delay, step, _kind):
    if step == due and delay:
        threading.Timer(delay, os.kill, (os.getpid(), number)).start()
    elif step == due:
        os.kill(os.getpid(), number)


def _note_step(path, _step, kind):
    with open(path, "a", encoding="utf-8") as file:
        print(kind, file=file)


def _set_limit(name, value):
    import resource

    resource.setrlimit(getattr(resource, name), (value, value))
