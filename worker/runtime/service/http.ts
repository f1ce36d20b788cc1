import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { InputError, messageOf } from '../../../src/model/errors';
import { log } from './log';

export interface Endpoint {
  host: string;
  port: number;
}

export interface Reply {
  status: number;
  /** Text is sent as it is, and anything else as JSON. */
  body: unknown;
  type?: string;
}

export interface Listening {
  url: string;
  close(): void;
}

export function refuse(status: number, error: string): Reply {
  return { status, body: { error } };
}

export async function listen(
  { host, port }: Endpoint,
  answer: (request: IncomingMessage, path: string) => Promise<Reply>,
): Promise<Listening> {
  const server = createServer({ requestTimeout: 10_000, headersTimeout: 10_000 }, (request, response) => {
    void answer(request, request.url?.split('?')[0] ?? '')
      .catch((error: unknown) => {
        if (error instanceof InputError) return refuse(400, error.safeMessage);
        log('error', 'A request failed', { error: messageOf(error) });
        return refuse(503, 'The request could not be carried out. Try again.');
      })
      .then(({ status, body, type = 'application/json' }) => {
        // A body that was not read is not waited for.
        response.writeHead(status, { 'content-type': type, connection: 'close' });
        response.end(typeof body === 'string' ? body : JSON.stringify(body));
      });
  });
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    throw new InputError(`Cannot listen on ${host}:${port}: ${messageOf(cause)}. Choose another port.`, { cause });
  });
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
