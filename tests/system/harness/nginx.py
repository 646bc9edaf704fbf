"""The real nginx, with the files in deploy/. Only addresses, paths and the process model change."""

import contextlib
import re
import socket
import subprocess

from .paths import SOURCE_DIR
from .tools import tool
from .waiting import wait_until

TEMPORARY = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]


@contextlib.contextmanager
def nginx_before(addresses, folder, routes=None):
    """Gives the address of an nginx that balances over the two `addresses`, but for `routes`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    site = (SOURCE_DIR / "deploy/nginx.conf").read_text().replace("127.0.0.1:1620", address)
    for number, replica in enumerate(addresses, 1):
        site = site.replace(f"gateway-{number}.internal:1620", replica)
    for path, replica in (routes or {}).items():
        site = site.replace(
            "location / {", f"location = {path} {{ grpc_pass {replica}; }} location / {{"
        )
    (folder / "amp-gateway.conf").write_text(site)
    main = (SOURCE_DIR / "deploy/nginx-main.conf").read_text()
    main = re.sub(r"^user .*", "", main, flags=re.MULTILINE).replace("/run/", f"{folder}/")
    paths = "".join(f"{each}_temp_path {folder}/{each};" for each in TEMPORARY)
    (folder / "nginx.conf").write_text(main.replace("http {", f"http {{ access_log off; {paths}"))
    options = ["-e", "stderr", "-g", "daemon off; error_log stderr crit;"]
    with subprocess.Popen([tool("nginx"), *options, "-c", folder / "nginx.conf"]) as nginx:
        try:
            wait_until((folder / "nginx.pid").exists)
            yield address
        finally:
            nginx.terminate()
