"""alternate.py SOCKET PID PAIRS: prints the percentage of its writes that a loaded ceph-osd keeps
while wallprof PID runs, and the half width of that figure's 95% interval.

The store's speed drifts and jumps, so wallprof is suspended and continued in short stretches, and
each one is compared with the two around it. Suspended, it holds no perf event on the target.
"""

import json
import math
import os
import signal
import socket
import statistics
import sys
import time

STRETCH = 0.25
SETTLING = 0.05  # not measured: wallprof lets go of the target, or finds its threads again
TRIMMED = 0.2  # of the ratios at each end; a flush of the store spoils a few


def count_writes(path):
    request = {"prefix": "perf dump", "logger": "osd", "counter": "op_w"}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(json.dumps(request).encode() + b"\0")
        with connection.makefile("rb") as answer:
            length = int.from_bytes(answer.read(4), "big")
            return json.loads(answer.read(length))["osd"]["op_w"], time.monotonic()


def rate_after(number, pid, path):
    os.kill(pid, number)
    time.sleep(SETTLING)
    first, began = count_writes(path)
    time.sleep(STRETCH)
    last, ended = count_writes(path)
    return (last - first) / (ended - began)


def trimmed_mean(values):
    """With its standard error, by Tukey and McLaughlin."""
    values = sorted(values)
    cut = int(len(values) * TRIMMED)
    kept = values[cut : len(values) - cut]
    winsorized = kept[:1] * cut + kept + kept[-1:] * cut
    error = statistics.stdev(winsorized) * math.sqrt(len(values)) / len(kept)
    return statistics.mean(kept), error


def main():
    path, pid, pairs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    before = rate_after(signal.SIGTSTP, pid, path)
    ratios = []
    for _ in range(pairs):
        profiled = rate_after(signal.SIGCONT, pid, path)
        after = rate_after(signal.SIGTSTP, pid, path)
        if before and profiled and after:
            ratios.append(math.log(profiled / math.sqrt(before * after)))
        before = after
    mean, error = trimmed_mean(ratios)
    # Neighbouring ratios share a stretch, which adds a third to the variance of their mean.
    print(100 * math.exp(mean), 100 * 1.96 * error * math.sqrt(4 / 3))


main()
