import assert from 'node:assert/strict';
import { once } from 'node:events';
import Redis from 'ioredis';
import { host, port, setChan, setScript } from './common.js';

const client = new Redis(port, host);
await once(client, 'ready');
assert.equal(await client.ping(), 'PONG');

for (const [id, batch] of [['piped', client.pipeline()], ['queued', client.multi()]]) {
  batch.call('SET', 'fleet', id, 'POINT', 1, 2).call('GET', 'fleet', id, 'POINT');
  assert.deepEqual(await batch.exec(), [[null, 'OK'], [null, ['1', '2']]]);
}

client.defineCommand('place', { numberOfKeys: 1, lua: setScript });
assert.equal(await client.place('fleet', 'first'), 'OK');
await client.script('FLUSH'); // the client now sends a hash that the server has forgotten
assert.equal(await client.place('fleet', 'scripted'), 'OK');
assert.deepEqual(await client.call('GET', 'fleet', 'scripted', 'POINT'), ['5', '6']);

assert.equal(await client.geoadd('sicily', 13.5, 38, 'Palermo', 15, 37.5, 'Catania'), 2);
assert.deepEqual(await client.geopos('sicily', 'Palermo', 'Enna'), [['13.5', '38'], null]);
assert.deepEqual(await client.georadius('sicily', 15, 37, 200, 'km', 'WITHDIST', 'COUNT', 1), [['Catania', '55.6132']]);

const subscriber = client.duplicate();
const message = once(subscriber, 'message');
await subscriber.subscribe('yard');
await client.call(...setChan);
await client.call('SET', 'fleet', 'truck', 'POINT', 45, 45);
assert.equal(JSON.parse((await message)[1]).id, 'truck');
await subscriber.unsubscribe();
assert.equal(await subscriber.ping(), 'PONG');

await Promise.all([client.quit(), subscriber.quit()]);
