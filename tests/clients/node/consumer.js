// The usual consumer loop in node-redis. It prints the id of each event's object.
import assert from 'node:assert/strict';
import { createClient } from 'redis';
import { host, port } from './common.js';

const client = await createClient({ url: `redis://${host}:${port}` }).connect();
try {
  await client.xGroupCreate('jobs', 'g', '0', { MKSTREAM: true });
} catch (error) {
  if (!error.message.startsWith('BUSYGROUP')) throw error;
}

async function handle(entries) {
  for (const { id, message } of entries) {
    console.log(JSON.parse(message.event).id);
    assert.equal(await client.xAck('jobs', 'g', id), 1);
  }
}

for (const id of ['0', '>']) {
  for (;;) {
    const reply = await client.xReadGroup('g', 'me', { key: 'jobs', id }, { COUNT: 10, BLOCK: 10 });
    if (!reply?.[0].messages.length) break;
    await handle(reply[0].messages);
  }
}

assert.deepEqual((await client.xPending('jobs', 'g')).consumers, [{ name: 'dead', deliveriesCounter: 1 }]);
assert.equal((await client.xPendingRange('jobs', 'g', '-', '+', 10))[0].deliveriesCounter, 1);
assert.equal((await client.xInfoGroups('jobs'))[0].pending, 1);
assert.equal((await client.xInfoStream('jobs')).length, 1);
await handle((await client.xAutoClaim('jobs', 'g', 'me', 0, '0-0')).messages);
assert.equal(await client.xLen('jobs'), 0);
await client.close();
