// Who gets in: whoever has the printed token, or whomever a trusted proxy names.
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { BlockList, isIP } from 'node:net';
import type { HttpBindings } from '@hono/node-server';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { HTTPException } from 'hono/http-exception';
import { InputError } from '../src/model/errors';

export interface User {
  name: string;
  /** Such a user also sees sensitive values, which a mend needs. */
  mayDecide: boolean;
}

export interface Env {
  Bindings: HttpBindings;
  Variables: { user: User };
}

export interface Proxy {
  /** The IP addresses from which it connects. */
  addresses: string[];
  userHeader: string;
  deciders: string[];
  /** The address that people open. */
  url: URL;
}

export type Access = { token: string; user: string } | Proxy;

const LOOPBACK = ['127.0.0.1', 'localhost', '::1', '[::1]'];

export function accessFor(host: string, user: string, proxy: Proxy | undefined): Access {
  if (proxy ?? LOOPBACK.includes(host)) return proxy ?? { token: randomBytes(24).toString('base64url'), user };
  throw new InputError(`The console listens on ${host} only behind a proxy that names its users. See --proxy.`);
}

function refuse(status: 401 | 403 | 421, message: string): never {
  throw new HTTPException(status, { message });
}

export function requireDecider({ mayDecide }: User): void {
  if (!mayDecide)
    refuse(403, 'You may read, and not decide. Ask whoever runs this console to add you to its deciders.');
}

/** A page of another site can make a browser ask for its own name at this address, so the name must be ours. */
export function admit(access: Access): MiddlewareHandler<Env> {
  return async (c, next) => {
    const url = new URL(c.req.url);
    const isOurs = 'token' in access ? LOOPBACK.includes(url.hostname) : url.hostname === access.url.hostname;
    if (!isOurs) refuse(421, 'The console does not answer to this name.');
    if ('token' in access && isToken(url.searchParams.get('token'), access.token)) {
      // Lax, so that a link in a notification opens signed in.
      setCookie(c, cookieOf(c), access.token, { httpOnly: true, sameSite: 'Lax' });
      return c.redirect('/', 303);
    }
    c.set('user', 'token' in access ? holderOf(c, access) : proxiedUser(c, access));
    return next();
  };
}

/** Browsers share cookies between the ports of a host. */
const cookieOf = (c: Context<Env>): string => `reconcile-${c.env.incoming.socket.localPort}`;

function isToken(given: string | null | undefined, token: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given ?? ''), digest(token));
}

function holderOf(c: Context<Env>, { token, user }: { token: string; user: string }): User {
  if (isToken(getCookie(c, cookieOf(c)), token)) return { name: user, mayDecide: true };
  return refuse(401, 'Open the link that the console printed when it started.');
}

function proxiedUser(c: Context<Env>, { addresses, userHeader, deciders }: Proxy): User {
  const family = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
  const trusted = new BlockList();
  for (const address of addresses) trusted.addAddress(address, family(address));
  const from = c.env.incoming.socket.remoteAddress ?? '';
  // A second header may be the visitor's own, to which the proxy has added.
  const [name, another] = c.env.incoming.headersDistinct[userHeader.toLowerCase()] ?? [];
  if (!trusted.check(from, family(from)) || !name || another !== undefined) {
    refuse(401, "Open the console at your team's address, and sign in there.");
  }
  return { name, mayDecide: deciders.includes(name) };
}
