"""Records events `n<first>` to `n<last>`, says each one's number, and pauses for a line after every 1,000."""

import sys

import dsh

spool, first, last = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
recorder = dsh.DSHClient().recorder("counted", spool_dir=spool)
for number in range(first, last + 1):
    recorder.record("custom", {"name": "count", "number": number}, id=f"n{number}")
    print(number, flush=True)
    if number % 1000 == 0:
        input()
sys.exit(0 if recorder.close(wait=100) else 1)
