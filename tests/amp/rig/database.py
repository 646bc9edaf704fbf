"""Amp's metadata database."""

import os
import pwd
import signal
import subprocess

from .daemon import Daemon
from .programs import postgres


class Database(Daemon):
    """A new PostgreSQL cluster in `folder`. It has no port, only a socket there."""

    def __init__(self, log_path, folder):
        folder.mkdir(mode=0o700)
        as_user = []
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(folder, user.pw_uid, user.pw_gid)
            as_user = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        # It must also be able to read its working directory.
        there = ["env", "--ignore-environment", "--chdir", folder]
        initdb = [postgres("initdb"), "--auth=trust", "--username=amp", "--locale=C.UTF-8"]
        subprocess.run(
            ["setpriv", *as_user, *there, *initdb, "--no-sync", folder],
            stdout=subprocess.DEVNULL,
            check=True,
        )
        self.url = f"postgresql:///postgres?host={folder}&user=amp"
        flags = ["-D", folder, "-k", folder, "-c", "listen_addresses=", "-c", "fsync=off"]
        super().__init__(log_path, [*there, postgres("postgres"), *flags], as_user)

    def kill(self):
        # SIGKILL would leave its children and its shared memory behind.
        self.stop(signal.SIGQUIT)

    def _is_ready(self):
        return "ready to accept connections" in self.log()
