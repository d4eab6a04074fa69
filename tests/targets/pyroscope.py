"""pyroscope.py: takes pprof at /ingest on loopback, under Pyroscope's rules and default limits.

It prints "ready PORT", and then a line of JSON for each request: what it held, or its "error".
"""
import collections
import gzip
import http.server
import json
import re
import signal
import time
import urllib.parse


def require(condition, rule):
    if not condition:
        raise ValueError(rule)


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def packed(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def decode(data):
    """A protobuf message, as lists of values by field number."""
    fields, at = collections.defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        require(key & 7 in (0, 2), "wire type")
        if key & 7:
            value, at = data[at : at + value], at + value
        fields[key >> 3].append(value)
    require(at == len(data), "truncated message")
    return fields


def number(message, field):
    return (message[field] or [0])[-1]


def read_query(path):
    url = urllib.parse.urlsplit(path)
    query = dict(urllib.parse.parse_qsl(url.query, strict_parsing=True))
    require(url.path == "/ingest" and query["format"] == "pprof", "path and format")
    name = re.fullmatch(r"([\w./-]+)(?:\{((?:[\w.]+=[^,}]+,?)*)\})?", query["name"], re.ASCII)
    require(name, "name")
    labels = dict(pair.split("=", 1) for pair in (name[2] or "").split(",") if pair)
    labels["service_name"] = name[1]
    return {"labels": labels, "from": int(query["from"]), "until": int(query["until"])}


def read_table(profile, field):
    """Parca wants the ids in order. The result has None for id 0."""
    rows = [decode(row) for row in profile[field]]
    require([number(row, 1) for row in rows] == list(range(1, len(rows) + 1)), "ids from 1")
    return [None] + rows


def read_profile(body, request):
    plain = gzip.decompress(body)
    require(len(plain) <= 4 << 20, "max_profile_size_bytes")
    require(len(plain) + len(str(request["labels"])) <= 2 << 20, "ingestion_burst_size_mb")
    profile = decode(plain)
    require(max(map(len, profile[6])) <= 65535, "max_profile_symbol_value_length")
    strings = [text.decode() for text in profile[6]]
    require(strings[0] == "", "string 0")
    started = number(profile, 9) / 1e9
    require(-600 < time.time() - started < 3600, "reject_older_than, reject_newer_than")
    require(len(profile[2]) <= 16000, "max_profile_stacktrace_samples")

    def type_of(data):
        return ":".join(strings[number(decode(data), field)] for field in (1, 2))

    types = [type_of(data) for data in profile[1]]
    require(types and "-" not in "".join(types), "sample types")
    name = "wall" if "wall:nanoseconds" in types else "other"
    mappings, locations, functions = (read_table(profile, field) for field in (3, 4, 5))
    require(all(number(row, 2) < len(mappings) for row in locations[1:]), "mapping id")
    names = [
        row and [strings[number(functions[number(decode(line), 1)], 2)] for line in row[4]]
        for row in locations
    ]

    series, by_function, total = set(), collections.Counter(), 0
    for sample in map(decode, profile[2]):
        stack, values = list(packed(b"".join(sample[1]))), list(packed(b"".join(sample[2])))
        require(len(stack) <= 1000, "max_profile_stacktrace_depth")
        require(len(values) == len(types) and max(values) < 1 << 63, "values")
        labels = {strings[number(l, 1)]: strings[number(l, 2)] for l in map(decode, sample[3])}
        require(len(labels) == len(sample[3]) <= 100, "max_profile_stacktrace_sample_labels")
        labels.update(request["labels"])
        require(len(labels) + 3 <= 30, "max_label_names_per_series")  # it adds three of its own
        require(all(re.fullmatch(r"[a-zA-Z_]\w{0,1023}", key) for key in labels), "label name")
        require(all(len(text.encode()) <= 2048 for text in labels.values()), "label value")
        series.add(tuple(sorted(labels.items())))
        total += values[-1]
        for function in {function for location in stack for function in names[location]}:
            by_function[function] += values[-1]
    require(len(series) * len(types) <= 5000, "max_global_series_per_tenant")
    return {
        "types": [f"{name}:{each}:{type_of(profile[11][0])}" for each in types],
        "started": started,
        "duration": number(profile, 10) / 1e9,
        "bytes": len(plain),
        "samples": len(profile[2]),
        "series": [dict(labels) for labels in sorted(series)],
        "seconds": total / 1e9,
        "functions": {function: value / 1e9 for function, value in by_function.items()},
        "comments": [strings[index] for index in profile[13]],
    }


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            require("form" not in self.headers["Content-Type"], "the body is no form")
            request = read_query(self.path)
            request.update(read_profile(body, request))
        except (ValueError, LookupError, TypeError, OSError, EOFError) as error:
            request = {"error": repr(error)}
        print(json.dumps(request), flush=True)
        self.send_response_only(422 if "error" in request else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()


server = http.server.socketserver.TCPServer(("127.0.0.1", 0), Handler)
signal.alarm(600)
print("ready", server.server_address[1], flush=True)
server.serve_forever()
