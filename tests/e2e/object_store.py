"""A real S3 server on loopback, and a proxy that watches and disturbs its requests."""

import http.client
import http.server
import json
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from harness import REPOSITORY, wait_for
from pyarrow import fs

WEED = REPOSITORY / ".deps/seaweedfs/bin/weed"
SECRET = "hush/0123456789abcdef"
VARIABLES = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "writer",
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_REGION": "us-east-1",
}
PORT_OPTIONS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
] + ["s3.port.https"]


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [held.getsockname()[1] for held in sockets]


class Store:
    """Reads and writes objects by BUCKET/KEY. The user `reader` has the same secret."""

    def __init__(self, port, tls_port):
        self.port = port
        self.tls_port = tls_port
        self.files = fs.S3FileSystem(
            access_key="writer",
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=f"http://127.0.0.1:{port}",
            allow_bucket_creation=True,
            allow_delayed_open=True,
        )

    def put(self, path, data):
        with self.files.open_output_stream(path, compression=None) as stream:
            stream.write(data)

    def get(self, path):
        with self.files.open_input_file(path) as file:
            return file.read()


@contextmanager
def serve(folder, certificate, key):
    """Yields a Store with the bucket `data`."""
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": SECRET}], "actions": may}
        for name, may in (("writer", ["Admin"]), ("reader", ["Read", "List"]))
    ]
    (folder / "users.json").write_text(json.dumps({"identities": identities}))
    ports = dict(zip(PORT_OPTIONS, free_ports(len(PORT_OPTIONS)), strict=True))
    options = ports | {
        "ip": "127.0.0.1",
        "dir": ".",
        "master.peers": "none",
        "master.telemetry": "false",
        "volume.max": 100,
        "filer.localSocket": "filer.sock",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
        "s3.config": "users.json",
        "s3.cert.file": certificate,
        "s3.key.file": key,
    }
    command = [WEED, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):

        def is_up():
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
                return True

        try:
            wait_for(is_up)
            store = Store(ports["s3.port"], ports["s3.port.https"])
            store.files.create_dir("data")
            # After its first write, a new server holds up others until it is 15 s old.
            for _ in range(2):
                store.put("data/ready", b"yes")
            yield store
        finally:
            server.kill()
            for part in ("master", "volume", "filer", "s3"):
                port = ports[f"{part}.port.grpc"]
                Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)


class Proxy(http.server.ThreadingHTTPServer):
    """`before(method, path)` sees each request first, and may return a status to refuse it."""

    request_queue_size = 128

    def __init__(self, store):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.store = store
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.before = lambda method, path: None
        self.requests = []  # Method, path, bytes returned, start, end.
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Forwarder(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        """As it was sent, with any chunks' framing."""
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body, size = b"", None
        while size != 0:
            line = self.rfile.readline()
            size = int(line, 16)
            body += line + self.rfile.read(size + 2)
        return body

    def forward(self):
        start = time.monotonic()
        sent = self.read_body()
        if refusal := self.server.before(self.command, self.path):
            return self.send_error(refusal)
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.store.port)) as store:
            store.request(self.command, self.path, sent, dict(self.headers))
            reply = store.getresponse()
            body = reply.read()
        self.server.requests.append((self.command, self.path, len(body), start, time.monotonic()))
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name == "Transfer-Encoding":
                name, value = "Content-Length", len(body)
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass
