"""Calls to a coordinator as bytes, with no generated code."""

import os
import re
from pathlib import Path

import grpc
from harness import REPOSITORY

CALLS = re.findall(r"rpc (\w+)", (REPOSITORY / "proto/coordinator.proto").read_text())


def field(number, content):
    """A string or a message of under 128 bytes, in Protocol Buffers' encoding."""
    return bytes([number << 3 | 2, len(content)]) + content


def open_channel(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


def bearing(token):
    """A call's metadata."""
    return [("authorization", f"Bearer {token}")] if token else []


def own_token():
    return Path(os.environ["MUSTER_HOME"], "token").read_text().strip()
