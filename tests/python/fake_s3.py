"""A bucket in memory, on loopback, that can misbehave as a real one seldom does when asked.

It checks no signature: tests/cluster does that, with MinIO. As a program it prints its URL,
and serves until its input ends.
"""

import base64
import hashlib
import re
import sys
import threading
import uuid
import zlib
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY_ID, SECRET, REGION = "AKIATESTKEYID", "the/test+secret", "xx-test-1"
HANG_UP = (0, b"")  # in place of a reply


def environment(port):
    """All that an S3 client is told, so that it looks nowhere else."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_REGION": REGION,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def refusal(status, code):
    """Like Amazon's, its message quotes what Tickwood must not."""
    message = f"<Message>{KEY_ID} in {REGION}</Message>"
    return status, f"<Error><Code>{code}</Code>{message}</Error>".encode()


@dataclass
class Request:
    method: str
    key: str
    query: dict
    headers: dict
    body: bytes
    reply_size: int = 0


@dataclass
class Object:
    body: bytes
    mark: str = ""

    @property
    def etag(self):
        return f'"{hashlib.md5(self.body).hexdigest()}"'


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        address = urlsplit(self.path)
        _, bucket, key = address.path.split("/", 2)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        request = Request(self.command, key, query, headers, body)
        fake = self.server.fake
        reply = fake.handle(request) if bucket == "runs" else refusal(404, "NoSuchBucket")
        if reply == HANG_UP:
            self.close_connection = True
            return
        status, body, *extras = reply
        request.reply_size = len(body)
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *extras]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """A client that is stopped hangs up."""


class FakeS3:
    """The bucket `runs`. Set `meddle` to a function of a request that gives a reply, or None to
    leave it to `serve`. `log` has every request."""

    def __init__(self):
        self.objects, self.uploads, self.log = {}, {}, []
        self.meddle = lambda _: None
        self.page = 1000
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.env = environment(self._server.server_port)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def handle(self, request):
        self.log.append(request)
        return self.meddle(request) or self.serve(request)

    def serve(self, request):
        with self._lock:
            if sent := request.headers.get("x-amz-checksum-crc32"):
                assert base64.b64decode(sent) == zlib.crc32(request.body).to_bytes(4, "big")
            if "uploads" in request.query or "uploadId" in request.query:
                return self._in_parts(request)
            if request.method == "PUT":
                mark = request.headers["x-amz-meta-tickwood"]
                return self._put(request, Object(request.body, mark))
            if request.method == "DELETE":
                self.objects.pop(request.key, None)
                return 204, b""
            return self._get(request) if request.key else self._list(request.query)

    def _put(self, request, new):
        old = self.objects.get(request.key)
        condition = ("if-match", old.etag) if old else ("if-none-match", "*")
        if condition not in request.headers.items():
            return refusal(412, "PreconditionFailed")
        self.objects[request.key] = new
        return 200, f"<ETag>{new.etag}</ETag>".encode(), ("ETag", new.etag)

    def _in_parts(self, request):
        if "uploads" in request.query:
            upload_id = f"{uuid.uuid4()}+/="
            self.uploads[upload_id] = request.headers["x-amz-meta-tickwood"], {}
            return 200, f"<UploadId>{upload_id}</UploadId>".encode()
        if request.query["uploadId"] not in self.uploads:
            return refusal(404, "NoSuchUpload")
        mark, parts = self.uploads[request.query["uploadId"]]
        if request.method == "PUT":
            parts[request.query["partNumber"].encode()] = request.body
            return 200, b"", ("ETag", Object(request.body).etag)
        del self.uploads[request.query["uploadId"]]
        if request.method == "DELETE":
            return 204, b""
        numbers = re.findall(rb"<PartNumber>(\d+)", request.body)
        return self._put(request, Object(b"".join(parts[each] for each in numbers), mark))

    def _get(self, request):
        found = self.objects.get(request.key)
        if not found:
            return refusal(404, "NoSuchKey")
        extras = ("ETag", found.etag), ("x-amz-meta-tickwood", found.mark)
        if "range" not in request.headers:
            return 200, found.body, *extras
        first, last = map(int, re.findall(r"\d+", request.headers["range"]))
        if first >= len(found.body):
            return refusal(416, "InvalidRange")
        return 206, found.body[first : last + 1], *extras

    def _list(self, query):
        after = query.get("continuation-token", "")
        keys = sorted(k for k in self.objects if k.startswith(query["prefix"]) and k > after)
        page = f"<IsTruncated>{str(len(keys) > self.page).lower()}</IsTruncated>"
        for key in keys[: self.page]:
            etag = self.objects[key].etag.replace('"', "&quot;")
            page += f"<Contents><Key>{key}</Key><ETag>{etag}</ETag></Contents>"
        if len(keys) > self.page:
            page += f"<NextContinuationToken>{keys[self.page - 1]}</NextContinuationToken>"
        return 200, page.encode()


if __name__ == "__main__":
    print(FakeS3().env["AWS_ENDPOINT_URL"], flush=True)
    sys.stdin.read()
