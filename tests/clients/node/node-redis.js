import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { createClient } from 'redis';
import { host, port, setChan, setScript } from './common.js';

const client = await createClient({ url: `redis://${host}:${port}` }).connect();
const send = (line) => client.sendCommand(line.split(' '));
assert.equal(await client.ping(), 'PONG');

assert.deepEqual(await Promise.all([send('SET fleet piped POINT 1 2'), send('GET fleet piped POINT')]), ['OK', ['1', '2']]);

const transaction = client.multi()
  .addCommand(['SET', 'fleet', 'queued', 'POINT', '3', '4'])
  .addCommand(['GET', 'fleet', 'queued', 'POINT']);
assert.deepEqual(await transaction.exec(), ['OK', ['3', '4']]);

const sha = await client.scriptLoad(setScript);
assert.equal(await client.evalSha(sha, { keys: ['fleet'], arguments: ['scripted'] }), 'OK');
assert.deepEqual(await send('GET fleet scripted POINT'), ['5', '6']);

assert.equal(await client.geoAdd('sicily', { longitude: 15, latitude: 37.5, member: 'Catania' }, { condition: 'NX' }), 1);
const [nearest] = await client.geoSearchWith('sicily', { longitude: 15, latitude: 37 }, { radius: 200, unit: 'km' }, ['WITHDIST', 'WITHCOORD']);
assert.deepEqual([nearest.member, Number(nearest.distance), Number(nearest.coordinates.latitude)], ['Catania', 55.6132, 37.5]);
assert.deepEqual(await client.geoPos('sicily', 'Enna'), [null]);

const subscriber = await client.duplicate().connect();
const events = new EventEmitter();
const message = once(events, 'message');
await subscriber.subscribe('yard', (body) => events.emit('message', body));
await client.sendCommand(setChan);
await send('SET fleet truck POINT 45 45');
assert.equal(JSON.parse((await message)[0]).id, 'truck');
await subscriber.unsubscribe();
assert.equal(await subscriber.ping(), 'PONG');

await Promise.all([client.close(), subscriber.close()]);
