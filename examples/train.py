"""Data-parallel training as a gang, with nothing but sockets: it fits y = 3x + 1.

    allot submit --gang -n 4 --wait -- python3 examples/train.py

Each member has a part of the data. At every step, rank 0 adds up their gradients and sends the sum back.
"""

import os
import socket
import struct
import time
from contextlib import ExitStack

STEPS, RATE, POINTS = 200, 0.5, 100
PATIENCE_SECONDS = 60
GRADIENT = struct.Struct("!dd")

Gradient = tuple[float, float]


def call(leader: tuple[str, int]) -> socket.socket:
    """Members start in no particular order, so the leader may not listen yet."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return socket.create_connection(leader, PATIENCE_SECONDS)
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def meet(rank: int, size: int) -> list[socket.socket]:
    """Return the leader's connections to the others, or another member's one to the leader."""
    leader = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    if rank > 0:
        return [call(leader)]
    socket.setdefaulttimeout(PATIENCE_SECONDS)
    family = socket.AF_INET6 if ":" in leader[0] else socket.AF_INET
    with socket.create_server(leader, family=family, backlog=size) as server:
        return [server.accept()[0] for _ in range(size - 1)]


def receive(peer: socket.socket) -> Gradient:
    data = b""
    while len(data) < GRADIENT.size:
        more = peer.recv(GRADIENT.size - len(data))
        if not more:
            raise ConnectionError("a member has gone")
        data += more
    slope, offset = GRADIENT.unpack(data)
    return slope, offset


def all_reduce(rank: int, peers: list[socket.socket], own: Gradient) -> Gradient:
    """Return the sum of all members' gradients."""
    if rank > 0:
        peers[0].sendall(GRADIENT.pack(*own))
        return receive(peers[0])
    parts = [own, *(receive(peer) for peer in peers)]
    total = sum(part[0] for part in parts), sum(part[1] for part in parts)
    for peer in peers:
        peer.sendall(GRADIENT.pack(*total))
    return total


def main() -> None:
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    data = [(i / POINTS, 3 * i / POINTS + 1) for i in range(rank, POINTS, size)]
    slope = offset = 0.0
    with ExitStack() as stack:
        peers = [stack.enter_context(peer) for peer in meet(rank, size)]
        for _ in range(STEPS):
            errors = [(x, slope * x + offset - y) for x, y in data]
            own = sum(x * error for x, error in errors), sum(error for _, error in errors)
            total = all_reduce(rank, peers, own)
            slope -= RATE * 2 * total[0] / POINTS
            offset -= RATE * 2 * total[1] / POINTS
    print(f"rank {rank} of {size}, local rank {os.environ['LOCAL_RANK']}: y = {slope:.2f}x + {offset:.2f}")


if __name__ == "__main__":
    main()
