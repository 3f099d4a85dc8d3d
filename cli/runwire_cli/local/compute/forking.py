"""The zygote process. It starts no thread and opens no connection of its own, so that it is safe to fork."""

import gc
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from runwire.config.manifest import import_entry
from runwire.errors import ConfigError
from runwire_cli import project
from runwire_cli.local.channel import Closed, Parent


def main() -> None:
    parent = Parent.inherited()
    requests = socket.socket(fileno=int(sys.argv[2]))
    requests.set_inheritable(False)
    try:
        gc.disable()  # Imports make little garbage, and looking for it is a good part of their time.
        _run_job(parent)
        # The collector writes to every object it visits, which would give each fork its own copy of every page.
        gc.freeze()
        gc.enable()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps the forks.
        while descriptors := socket.recv_fds(requests, 1, 1)[1]:
            if _fork() == 0:
                parent.close()
                requests.close()
                _be_fork(Parent(descriptors[0]))
            os.close(descriptors[0])
    finally:
        # The stack is gone. A frozen fork cannot notice that, so end the group that this process leads.
        os.killpg(os.getpid(), signal.SIGKILL)


def _fork() -> int | None:
    try:
        return os.fork()
    except OSError as error:
        print(f"No process could be started: {error.strerror}")
        return None


def _be_fork(parent: Parent) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        _run_job(parent)
    finally:
        os._exit(0)


def _run_job(parent: Parent) -> None:
    with suppress(Closed):
        request = parent.receive()
        os.environ.update(request["variables"])
        try:
            import_entry(request["job"])(parent, **request["arguments"])
        except Closed:
            raise
        except ConfigError as error:
            parent.send({"mistake": project.explained(error)})
        except (Exception, SystemExit):
            parent.send({"mistake": traceback.format_exc().rstrip()})


if __name__ == "__main__":
    main()
