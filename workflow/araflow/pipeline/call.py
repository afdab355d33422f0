"""What a local job runs: it asks Snakemake's process to do its work, and waits. `calls.py` is the other side.

It is started as a script, with the address and the name of the work, and imports nothing of araflow.
"""

import json
import os
import signal
import socket
import sys

DONE = "done"

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    address, name = sys.argv[1:]
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(f"{json.dumps([name, dict(os.environ)])}\n".encode())
        answer = connection.makefile(encoding="utf-8").read()
    sys.exit(0 if answer == DONE else answer or "Error: Snakemake has ended before this job.")
