"""Clients from the websockets package, which we did not write."""

import asyncio

import websockets

from .waiting import PATIENCE_S


def run(conversation, patience_s=PATIENCE_S):
    return asyncio.run(asyncio.wait_for(conversation, patience_s))


# It never pings by itself, takes messages of any size and is as patient as the tests are.
OPTIONS = {
    "ping_interval": None,
    "max_size": None,
    "open_timeout": PATIENCE_S,
    "close_timeout": PATIENCE_S,
}


def connect(server, path="/", *, scheme="ws", **options):
    return websockets.connect(f"{scheme}://127.0.0.1:{server.port}{path}", **OPTIONS | options)


async def read_to_end(client):
    """Every message that is still to come, and then the code of the server's Close."""
    messages = []
    try:
        while True:
            messages.append(await client.recv())
    except websockets.ConnectionClosed as closed:
        return messages, closed.rcvd and closed.rcvd.code
