// A script, detached from the command that starts it. It keeps one folder's server up while any client is connected.
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { type KeeperMessage, type KeeperOptions, type KeeperRecord, LOOPBACK, recordPath } from './protocol';
import { freePorts, logPath, type ServerProcess, spawnServer } from './server-process';

const FIRST_CLIENT_WITHIN_MS = 30_000;
const MAX_FAILED_STARTS = 3;

const { folder, program, ports: wanted } = JSON.parse(process.argv[2] ?? '') as KeeperOptions;
const clients = new Set<Socket>();
let server: ServerProcess | undefined;
let news: KeeperMessage | undefined;
let leaving = false;

function tell(client: Socket, message: KeeperMessage): void {
  client.write(`${JSON.stringify(message)}\n`);
}

function broadcast(message: KeeperMessage): void {
  news = message;
  clients.forEach((client) => tell(client, message));
}

/** A client that arrives while the server is being ended gets no greeting, and starts a new keeper afterwards. */
function admit(client: Socket): void {
  client.on('error', () => undefined).resume();
  if (leaving) return;
  clients.add(client);
  tell(client, { folder });
  if (news) tell(client, news);
  const dismiss = (): void => {
    if (!clients.delete(client)) return;
    // The last one's connection closes with this process, which tells it that the server is gone.
    if (clients.size > 0) client.end();
    else void leave();
  };
  client.on('end', dismiss).on('close', dismiss);
}

async function leave(): Promise<void> {
  leaving = true;
  server?.kill();
  await server?.ended;
  rmSync(recordPath(folder), { force: true });
  process.exit();
}

/** Starts the server, and again whenever it dies: on the same ports, so that its clients find it. */
async function keepServer(): Promise<void> {
  let ports = wanted;
  for (let failures = 0; failures < MAX_FAILED_STARTS;) {
    const tried = ports ?? (await freePorts());
    if (leaving) return;
    server = spawnServer(program, folder, tried);
    if (await server.listening) {
      [ports, failures] = [tried, 0];
      broadcast({ ...tried, serverPid: server.pid });
    } else failures++;
    await server.ended;
    news = undefined;
  }
  broadcast({ error: readFileSync(logPath(folder), 'utf8').trim().slice(-500) });
}

async function main(): Promise<void> {
  const door = createServer({ allowHalfOpen: true }, admit).listen(0, LOOPBACK);
  await once(door, 'listening');
  const record: KeeperRecord = { pid: process.pid, port: (door.address() as AddressInfo).port };
  writeFileSync(recordPath(folder), JSON.stringify(record));
  process.stdout.on('error', () => undefined).end('ready\n');
  setTimeout(() => clients.size === 0 && void leave(), FIRST_CLIENT_WITHIN_MS);
  await keepServer();
}

void main();
