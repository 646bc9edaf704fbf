"""A process of the rig."""

from harness.process import Process


class Daemon(Process):
    """The kernel sends it SIGTERM if the tests die, so start it from the main thread.

    `as_user` are options of `setpriv`.
    """

    def __init__(self, log_path, command, as_user=()):
        super().__init__(log_path, ["setpriv", *as_user, "--pdeathsig", "TERM", *command])
