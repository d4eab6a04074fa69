"""alternate.py SOCKET PID STRETCH SECONDS: stops wallprof PID for every other STRETCH. Prints the
percentage of its writes that a loaded ceph-osd keeps while wallprof runs, the half width of that
figure's 95% interval, and the percentage of a core that wallprof takes in those stretches.

The store's speed drifts, so each stretch is compared with the two around it, and the shorter they
are, the better. That leaves no time to let go of the target: wallprof's perf events stay open while
it is stopped, and what they add to the target's context switches is not counted.
"""

import json
import math
import os
import signal
import socket
import statistics
import sys
import time

BATCHES = 40


def count_writes(path):
    request = {"prefix": "perf dump", "logger": "osd", "counter": "op_w"}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(json.dumps(request).encode() + b"\0")
        with connection.makefile("rb") as answer:
            length = int.from_bytes(answer.read(4), "big")
            return json.loads(answer.read(length))["osd"]["op_w"], time.monotonic()


def cpu_seconds(pid):
    with open(f"/proc/{pid}/schedstat", encoding="ascii") as file:
        return int(file.read().split()[0]) / 1e9


def alternate(path, pid, stretch, seconds):
    """Returns the writes and the length of each stretch. Those at odd places have wallprof."""
    stretches = []
    writes, began = count_writes(path)
    for i in range(int(seconds / stretch) | 1):
        os.kill(pid, signal.SIGCONT if i % 2 else signal.SIGSTOP)
        time.sleep(stretch)
        total, now = count_writes(path)
        stretches.append((total - writes, now - began))
        writes, began = total, now
    return stretches


def rate(stretches):
    return sum(writes for writes, _ in stretches) / sum(length for _, length in stretches)


def main():
    path, pid = sys.argv[1], int(sys.argv[2])
    used = cpu_seconds(pid)
    stretches = alternate(path, pid, float(sys.argv[3]), float(sys.argv[4]))
    used = cpu_seconds(pid) - used
    # Neighbouring stretches are not independent, but batches of them nearly are.
    size = len(stretches) // BATCHES // 2 * 2
    batches = [stretches[i * size : (i + 1) * size + 1] for i in range(BATCHES)]
    ratios = [rate(batch[1::2]) / rate(batch[:-1:2] + batch[2::2]) for batch in batches]
    margin = 2.02 * statistics.stdev(ratios) / math.sqrt(BATCHES)  # Student's t
    share = used / sum(length for _, length in stretches[1::2])
    print(100 * statistics.mean(ratios), 100 * margin, 100 * share)


main()
