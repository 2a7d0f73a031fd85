"""Media and servers that the tests make for themselves."""

import http.server
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import matplotlib
import numpy as np
from click.testing import CliRunner
from PIL import Image

from effort_cli.cli import main


def portrait():
    """A public-domain photograph that comes with matplotlib. The face is about 190 px wide."""
    return Image.open(Path(matplotlib.get_data_path()) / "sample_data" / "grace_hopper.jpg").convert("RGB")


def scene(seed=0, size=(256, 192), fake=False):
    """Random patches of colour. Fakes are redder, which even a tiny random tower can learn."""
    rng = np.random.default_rng(seed)
    patches = rng.integers(0, 160, (7, 9, 3)) + ((90, 0, 0) if fake else (0, 0, 90))
    return Image.fromarray(patches.astype(np.uint8)).resize(size, Image.Resampling.NEAREST)


def save(picture, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)
    return path


def write_video(path, pictures, rate=10, codec="libx264", form=None, options=None, container=None, prepare=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", format=form, options=container) as output:
        stream = output.add_stream(codec, Fraction(rate), options=options)
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.codec_context.width, stream.codec_context.height = picture.size
                if prepare:
                    prepare(stream)
            output.mux(stream.encode(av.VideoFrame.from_image(picture)))
        output.mux(stream.encode(None))
    return path


def labelled_folder(root, count=12, first=0):
    for index in range(first, first + count):
        save(scene(index), root / "real" / f"{index}.png")
        save(scene(1000 + index, fake=True), root / "fake" / f"{index}.png")
    return root


def effort(*args, status=0):
    result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def command(*args, processes=1):
    launcher = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        f"--nproc-per-node={processes}",
    ]
    return [sys.executable, *launcher * (processes > 1), "-m", "effort_cli", *map(str, args)]


def run(*args, processes=1, **options):
    return subprocess.run(command(*args, processes=processes), capture_output=True, text=True, timeout=200, **options)


def entries(report):
    return {Path(entry["path"]).name: entry for entry in json.loads(report.read_text())["files"]}


@contextmanager
def loopback(answer=lambda request: (404, {}, b"")):
    """Yield a server's address and the list of connections that it has had."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self)
            super().handle()

        def do_GET(self):
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()
