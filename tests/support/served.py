"""A real `vaultlearn serve` on loopback."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx


@contextmanager
def served(*options):
    """Yields the process and its URL."""
    command = [sys.executable, "-m", "vaultlearn", "serve", "--port", "0", "--json", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


def client(url, token):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False)


def settled(http, task):
    """Polls a task until it is no longer queued, for two minutes at most."""
    for _ in range(2400):
        status = http.get(f"/v1/tasks/{task['id']}").json()["status"]
        if status != "queued":
            break
        time.sleep(0.05)
    return status
