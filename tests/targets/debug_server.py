"""debug_server.py FOLDER quick|slow|closed: serves a folder on loopback, and prints the port."""
import http.server
import os
import signal
import sys
import time

folder, how = sys.argv[1:]


class Handler(http.server.SimpleHTTPRequestHandler):
    def copyfile(self, source, output):
        if how == "slow":
            time.sleep(1.5)
        super().copyfile(source, output)


os.chdir(folder)
server = http.server.HTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
server.server_bind()
if how != "closed":
    server.server_activate()
print(server.server_port, flush=True)
if how == "closed":
    signal.pause()
server.serve_forever()
