import { join } from 'node:path';

/** Where the server listens, on 127.0.0.1. */
export interface Ports {
  port: number;
  uiPort: number;
}

/** The keeper's one argument, as JSON. */
export interface KeeperOptions {
  folder: string;
  program: string;
  /** Set when clients of a keeper that was killed still expect the server there. */
  ports?: Ports;
}

/** How to reach the keeper of a folder's server. It is left behind if the keeper is killed. */
export interface KeeperRecord {
  pid: number;
  port: number;
}

/** What the keeper tells each client, a line of JSON each: a greeting, and then that the server is up or is not. */
export type KeeperMessage = { folder: string } | (Ports & { serverPid: number }) | { error: string };

export const LOOPBACK = '127.0.0.1';

export function recordPath(folder: string): string {
  return join(folder, 'server.json');
}
