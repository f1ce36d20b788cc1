// sslmode and its companions as libpq reads them: https://www.postgresql.org/docs/current/libpq-ssl.html
// The driver takes every mode for verify-full, and never tries a second way.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { codeOf, InputError } from '../../model/errors';

export interface TlsPlan {
  /** The URL without what it said about TLS, which the driver would otherwise read in its own way. */
  url: string;
  /** The ways to connect, in the order in which they are tried. `false` is without TLS. */
  attempts: (ConnectionOptions | false)[];
  sslnegotiation: string | undefined;
}

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const DEFAULT_FILES = {
  sslrootcert: 'root.crt',
  sslcrl: 'root.crl',
  sslcert: 'postgresql.crt',
  sslkey: 'postgresql.key',
};
const PARAMETERS = ['ssl', 'sslmode', 'sslpassword', 'sslnegotiation', 'uselibpqcompat', ...Object.keys(DEFAULT_FILES)];

export function planTls(fullUrl: string): TlsPlan {
  const [, base = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(fullUrl) ?? [];
  const given = new URLSearchParams(query);
  const others = query.split('&').filter((pair) => pair && !PARAMETERS.includes(pair.split('=')[0] ?? ''));
  return {
    url: others.length > 0 ? `${base}?${others.join('&')}` : base,
    attempts: attemptsOf(given),
    sslnegotiation: setting(given, 'sslnegotiation'),
  };
}

function setting(given: URLSearchParams, name: string): string | undefined {
  return given.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
}

/** The driver's own `ssl`, as a mode. */
function driverMode(ssl: string | null): string | undefined {
  if (ssl === '0' || ssl === 'false') return 'disable';
  return ssl === 'no-verify' ? ssl : ssl ? 'verify-full' : undefined;
}

function modeOf(given: URLSearchParams): string {
  // Stricter than libpq: a URL that names a certificate has never connected without TLS.
  const namesCertificate = ['sslrootcert', 'sslcert', 'sslkey'].some((name) => given.has(name));
  const strict = namesCertificate || process.env.PGSSLROOTCERT === 'system' || given.get('sslnegotiation') === 'direct';
  const mode =
    given.get('sslmode') ||
    driverMode(given.get('ssl')) ||
    process.env.PGSSLMODE ||
    (strict ? 'verify-full' : 'prefer');
  if (MODES.includes(mode) || mode === 'no-verify') return mode;
  throw new InputError(`sslmode cannot be ${JSON.stringify(mode)}. Write one of ${MODES.join(', ')}.`);
}

function attemptsOf(given: URLSearchParams): TlsPlan['attempts'] {
  const mode = modeOf(given);
  if (mode === 'disable') return [false];
  const system = setting(given, 'sslrootcert') === 'system';
  if (system && mode !== 'verify-full') throw new InputError('sslrootcert=system needs sslmode=verify-full.');
  const ca = system ? undefined : readFile(given, 'sslrootcert');
  const tls: ConnectionOptions = {
    ca,
    crl: ca && readFile(given, 'sslcrl'),
    cert: readFile(given, 'sslcert'),
    key: readFile(given, 'sslkey'),
    passphrase: given.get('sslpassword') ?? undefined,
    rejectUnauthorized: mode.startsWith('verify') || (ca !== undefined && mode !== 'no-verify'),
    // A public authority vouches for anybody's name, so only one's own makes the name needless.
    ...(ca && mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
  if (mode === 'allow') return [false, tls];
  return mode === 'prefer' ? [tls, false] : [tls];
}

function readFile(given: URLSearchParams, name: keyof typeof DEFAULT_FILES): Buffer | undefined {
  const named = setting(given, name);
  const path = named ?? join(homedir(), '.postgresql', DEFAULT_FILES[name]);
  if (named === undefined && !existsSync(path)) return undefined;
  try {
    return readFileSync(path);
  } catch (error) {
    throw new InputError(`The file ${path} cannot be read (${String(codeOf(error))}). Check ${name}.`);
  }
}
