// This client subscribes by a live fence, which it opens with an inline command.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import Tile38 from 'tile38';
import { host, port, setScript } from './common.js';

const client = new Tile38({ host, port });
assert.equal(await client.ping(), 'pong');

await Promise.all([client.set('fleet', 'a', [1, 2], { speed: 10 }), client.set('fleet', 'b', [1, 3])]);
assert.deepEqual(await client.getPoint('fleet', 'a', { withfields: true }), { point: { lat: 1, lon: 2 }, fields: { speed: 10 } });
assert.equal((await client.server()).num_objects, 2);
await client.configSet('keepalive', 120);
assert.deepEqual(await client.configGet('keepalive'), { keepalive: '120' });
await client.configRewrite();

await client.executeCommand('MULTI');
await client.executeCommand('SET fleet queued POINT 3 4');
await client.executeCommand('EXEC');
await client.sendCommand('EVAL', 'ok', [setScript, 1, 'fleet', 'scripted']);
assert.deepEqual((await client.scanQuery('fleet').ids().execute()).ids, ['a', 'b', 'queued', 'scripted']);

const yard = { type: 'Polygon', coordinates: [[[40, 40], [50, 40], [50, 50], [40, 50], [40, 40]]] };
const events = new EventEmitter();
const message = once(events, 'message');
const fence = client.withinQuery('fleet').detect('enter').object(yard)
  .executeFence((err, event) => (err ? events.emit('error', err) : events.emit('message', event)));
await once(fence.socket, 'data'); // the fence's OK
await client.set('fleet', 'truck', [45, 45]);
assert.equal((await message)[0].id, 'truck');
fence.close();

await client.quit();
