import socket
import subprocess
import sys
import time

import pytest


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The port of `risk app`, started in a folder whose own Streamlit settings are lax."""
    folder = tmp_path_factory.mktemp("server")
    (folder / ".streamlit").mkdir()
    (folder / ".streamlit" / "config.toml").write_text("[server]\nallowedHosts = ['*']\nenableCORS = false\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-c", "from risk.cli.main import main; main()", "app", "--port", str(port)]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--allow-host", "risk.example"], cwd=folder, stdout=log, stderr=log
        )
    try:
        for _ in range(1200):
            assert process.poll() is None, (folder / "log").read_text()
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.1)
        yield port
    finally:
        process.terminate()
        process.wait()
