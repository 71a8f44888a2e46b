"""`sparing explore` as a process of its own, for the tests and the benchmark."""

import http.client
import json
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit


class Server:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        self.port = urlsplit(self.url).port

    def request(self, method, path, body=None, headers=()):
        """The response, with its `content` read."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)) as connection:
            connection.request(method, path, body, dict(headers))
            response = connection.getresponse()
            response.content = response.read()
            return response

    def post(self, path, /, **body):
        return self.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})

    def ask(self, path, **body):
        return json.loads(self.post(path, **body).content)


@contextmanager
def serving(*arguments, **options):
    command = [sys.executable, "-m", "strategies", "explore", *arguments, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def typed(changes):
    """The steps of a user who types these texts at these keys."""
    return [{"do": "set", "key": key, "text": text} for key, text in changes.items()]
