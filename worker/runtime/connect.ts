import type { Client } from '@temporalio/client';
import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import type { Logger, NativeConnection } from '@temporalio/worker';
import { InputError, messageOf } from '../../src/model/errors';
import { explainEncoding, loadCodecs } from './codec';
import type { FindOptions } from './embedded/find-cli';
import { embeddedServer } from './embedded/server';

export interface ConnectOptions extends FindOptions {
  /** Default: from Temporal's environment variables and profiles, and else the embedded server. */
  address?: string;
  /** The path of a module with a payload codec, for the client and for any worker on this connection. */
  codec?: string;
  /** Gets the SDK's log. Default: nobody. */
  logger?: Logger;
}

export interface Temporal {
  connection: NativeConnection;
  client: Client;
  /** Set on the embedded server. */
  embedded?: { address: string; ui: string; pid: number };
}

/** The settings for a server of the user's own; undefined when the embedded one is to be used. */
export function externalServer(address?: string): ClientConnectConfig | undefined {
  const config = readSettings();
  const chosen = address || config.connectionOptions.address;
  return chosen ? { ...config, connectionOptions: { ...config.connectionOptions, address: chosen } } : undefined;
}

function readSettings(): ClientConnectConfig {
  try {
    return loadClientConnectConfig();
  } catch (cause) {
    // This is how the library meets a file without any profile.
    if (cause instanceof TypeError && !process.env.TEMPORAL_PROFILE)
      return loadClientConnectConfig({ disableFile: true });
    throw new InputError(`Temporal's connection settings cannot be read: ${messageOf(cause)}`, { cause });
  }
}

/** Connects for the length of `work`. The embedded server keeps its state in `jobFolder`. */
export async function withTemporal<T>(
  jobFolder: string,
  options: ConnectOptions,
  work: (temporal: Temporal) => Promise<T>,
): Promise<T> {
  const external = externalServer(options.address);
  const payloadCodecs = options.codec ? await loadCodecs(options.codec) : [];
  const server = external ? undefined : await embeddedServer(jobFolder, options);
  try {
    // Loading the SDK takes about as long as the server needs to start.
    const { open } = await import('./open-connection.js');
    const embedded = await server?.ready;
    const config = external ?? { connectionOptions: { address: embedded?.address } };
    const temporal = await open(config, { payloadCodecs }, options.logger);
    try {
      return await work({ ...temporal, embedded });
    } catch (error) {
      throw explainEncoding(error);
    } finally {
      await temporal.connection.close().catch(() => undefined);
    }
  } finally {
    await server?.release();
  }
}
