"""The usual consumer loop in redis-py: python3 consumer.py HOST PORT

It prints the id of each event's object."""

import json
import sys

import redis

client = redis.Redis(host=sys.argv[1], port=int(sys.argv[2]))
for _ in range(2):
    try:
        client.xgroup_create("jobs", "g", id="0", mkstream=True)
    except redis.ResponseError as error:
        if "BUSYGROUP" not in str(error):
            raise


def handle(entries):
    for entry_id, fields in entries:
        print(json.loads(fields[b"event"])["id"])
        acked, _ = client.pipeline().xack("jobs", "g", entry_id).xdel("jobs", entry_id).execute()
        assert acked == 1


while entries := client.xreadgroup("g", "me", {"jobs": "0"}, count=10)[0][1]:
    handle(entries)
while reply := client.xreadgroup("g", "me", {"jobs": ">"}, count=10, block=10):
    handle(reply[0][1])

assert client.xpending("jobs", "g")["consumers"] == [{"name": b"dead", "pending": 1}]
assert client.xpending_range("jobs", "g", "-", "+", 10)[0]["times_delivered"] == 1
assert client.xinfo_groups("jobs")[0]["pending"] == client.xinfo_stream("jobs")["length"] == 1
handle(client.xautoclaim("jobs", "g", "me", 0)[1])
assert client.xlen("jobs") == client.xpending("jobs", "g")["pending"] == 0
