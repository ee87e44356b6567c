// Run as: node SCRIPT HOST PORT, naming any node of a cluster. It writes each line of its input as an
// id, waits until a follower has it, and then prints the port of the node that took the write.
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import Redis from 'ioredis';
import { host, port } from './common.js';

const options = { name: 'latlng', sentinels: [{ host, port }], failoverDetector: true, maxRetriesPerRequest: null };
const leader = new Redis(options);
const follower = new Redis({ ...options, role: 'slave' });
for (const client of [leader, follower]) client.on('error', () => {}); // it reconnects by itself

for await (const id of createInterface({ input: process.stdin })) {
  assert.equal(await leader.call('SET', 'ioredis', id, 'STRING', 'v'), 'OK');
  while ((await follower.call('GET', 'ioredis', id)) !== 'v') await setTimeout(10);
  console.log(leader.stream.remotePort);
}
process.exit(0);
