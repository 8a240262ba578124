"""Pipeline downloads, from a conda channel on the loopback interface."""

import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from app.nlp import pipelines
from app.runtime.errors import InvalidInputError

PIPELINE = "fi_core_news_sm"
PACKAGE_FILE = f"spacy-model-{PIPELINE}-3.8.0-0.tar.bz2"


def build_channel_files():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:bz2") as archive:
        archive.addfile(tarfile.TarInfo(f"site-packages/{PIPELINE}/3.8.0/config.cfg"))
    package = buffer.getvalue()
    record = {
        "name": f"spacy-model-{PIPELINE}",
        "version": "3.8.0",
        "build": "0",
        "build_number": 0,
        "subdir": "noarch",
        "sha256": hashlib.sha256(package).hexdigest(),
    }
    repodata = json.dumps({"packages": {PACKAGE_FILE: record}}).encode()
    return {"repodata.json": repodata, PACKAGE_FILE: package}


@pytest.fixture
def stalled_files(monkeypatch):
    """Serve the channel. A file whose name is added to this set is sent only in part."""
    files, stalled_names, stop_event = build_channel_files(), set(), threading.Event()

    class ChannelHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = Path(self.path).name
            content = files.get(name, b"")
            self.send_response(200 if content else 404)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content[:10] if name in stalled_names else content)
                if name in stalled_names:
                    stop_event.wait(60)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), ChannelHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(pipelines, "CHANNEL", f"http://127.0.0.1:{server.server_port}/channel")
        yield stalled_names
        stop_event.set()
        server.shutdown()


@pytest.mark.parametrize(
    ("file_name", "timeout_name"),
    [("repodata.json", "LOOKUP_TIMEOUT_SECONDS"), (PACKAGE_FILE, "STALL_TIMEOUT_SECONDS")],
)
def test_a_stalled_download_times_out_and_can_be_retried(
    tmp_path, monkeypatch, stalled_files, file_name, timeout_name
):
    stalled_files.add(file_name)
    with monkeypatch.context() as patch:
        patch.setattr(pipelines, timeout_name, 0.2)
        with pytest.raises(InvalidInputError, match="timed out"):
            pipelines.ensure_pipeline("fi", None, tmp_path, print)
    stalled_files.clear()
    directory = pipelines.ensure_pipeline("fi", None, tmp_path, print)
    assert (Path(directory) / "config.cfg").is_file()
