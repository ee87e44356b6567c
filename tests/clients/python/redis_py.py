"""redis-py with its default options: python3 redis_py.py HOST PORT"""

import json
import sys

import redis


def expect(got, want):
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


client = redis.Redis(host=sys.argv[1], port=int(sys.argv[2]))
expect(client.ping(), True)
expect(client.info()["role"], "master")

for name, transaction in (("piped", False), ("queued", True)):
    pipe = client.pipeline(transaction=transaction)
    pipe.execute_command("SET", "fleet", name, "POINT", 1, 2)
    pipe.execute_command("GET", "fleet", name, "POINT")
    expect(pipe.execute(), [True, [b"1", b"2"]])

script = client.register_script("return tile38.call('SET', KEYS[1], ARGV[1], 'POINT', 5, 6)")
expect(script(keys=["fleet"], args=["scripted"]), b"OK")
expect(client.execute_command("GET", "fleet", "scripted", "POINT"), [b"5", b"6"])

expect(client.geoadd("sicily", [13.5, 38, "Palermo", 15, 37.5, "Catania"], ch=True), 2)
expect(client.geopos("sicily", "Palermo", "Enna"), [(13.5, 38), None])
expect(client.geodist("sicily", "Palermo", "Enna"), None)
nearest = client.geosearch("sicily", longitude=15, latitude=37, radius=200, unit="km", count=1, withdist=True, withcoord=True)
expect(nearest, [[b"Catania", 55.6132, (15, 37.5)]])
expect(client.georadiusbymember("sicily", "Catania", 200, unit="km", sort="DESC"), [b"Palermo", b"Catania"])
expect(client.zrem("sicily", "Palermo", "Enna"), 1)

subscriber = client.pubsub()
subscriber.subscribe("yard")
messages = subscriber.listen()
expect(next(messages)["type"], "subscribe")
client.execute_command(*"SETCHAN yard WITHIN fleet FENCE DETECT enter BOUNDS 40 40 50 50".split())
client.execute_command("SET", "fleet", "truck", "POINT", 45, 45)
expect(json.loads(next(messages)["data"])["id"], "truck")
subscriber.unsubscribe()
expect(next(messages)["type"], "unsubscribe")
