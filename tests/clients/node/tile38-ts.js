// This client has no call for a transaction or a script, so those go through its raw command.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Tile38, Tile38IdNotFoundError } from '@iwpnd/tile38-ts';
import { host, port, setScript } from './common.js';

const tile38 = new Tile38(`${host}:${port}`);
assert.equal((await tile38.ping()).ping, 'pong');

await Promise.all(['a', 'b'].map((id, i) => tile38.set('fleet', id).fields({ speed: 10 + i }).point(1, 2 + i).exec()));
assert.deepEqual((await tile38.get('fleet', 'a').asPoint()).point, { lat: 1, lon: 2 });
assert.deepEqual((await tile38.nearby('fleet').where('speed', 11, 11).point(1, 2).asIds()).ids, ['b']);
await assert.rejects(tile38.get('fleet', 'missing').asObject(), Tile38IdNotFoundError);
assert.equal((await tile38.server()).stats.num_objects, 2);
assert.equal((await tile38.serverExtended()).stats.tile38_num_objects, 2);
assert.equal((await tile38.info()).info.role, 'master');

await tile38.client.command('MULTI');
await tile38.client.command('SET', ['fleet', 'queued', 'POINT', 3, 4]);
await tile38.client.command('EXEC');
await tile38.client.command('EVAL', [setScript, 1, 'fleet', 'scripted']);
assert.deepEqual((await tile38.scan('fleet').asIds()).ids, ['a', 'b', 'queued', 'scripted']);

await tile38.setChan('yard').within('fleet').detect('enter').bounds(40, 40, 50, 50).exec();
const channel = tile38.channel();
const message = once(channel, 'message');
await channel.subscribe('yard');
await tile38.set('fleet', 'truck').point(45, 45).exec();
assert.equal((await message)[0].id, 'truck');
await channel.unsubscribe();

await tile38.quit();
