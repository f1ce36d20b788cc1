// A payload codec for `--codec codec.mjs`. It encrypts with the key in PAYLOAD_KEY: 32 bytes, in base64.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';

const ENCODING = 'binary/encrypted';
const key = Buffer.from(process.env.PAYLOAD_KEY ?? '', 'base64');
if (key.length !== 32) throw new Error('Set PAYLOAD_KEY, for example to the output of `openssl rand -base64 32`.');

const base64 = (bytes) => Buffer.from(bytes ?? []).toString('base64');
const bytesOf = (text) => Buffer.from(text, 'base64');
const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([name, each]) => [name, map(each)]));

function encrypt({ metadata, data }) {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const plain = JSON.stringify({ metadata: mapValues(metadata, base64), data: base64(data) });
  const body = Buffer.concat([cipher.update(plain), cipher.final()]);
  return { metadata: { encoding: Buffer.from(ENCODING) }, data: Buffer.concat([nonce, cipher.getAuthTag(), body]) };
}

function decrypt(payload) {
  // What was written before the codec came into use is left as it is.
  if (base64(payload.metadata?.encoding) !== base64(ENCODING)) return payload;
  const decipher = createDecipheriv('aes-256-gcm', key, payload.data.subarray(0, 12));
  decipher.setAuthTag(payload.data.subarray(12, 28));
  const { metadata, data } = JSON.parse(Buffer.concat([decipher.update(payload.data.subarray(28)), decipher.final()]));
  return { metadata: mapValues(metadata, bytesOf), data: bytesOf(data) };
}

export default {
  encode: async (payloads) => payloads.map(encrypt),
  decode: async (payloads) => payloads.map(decrypt),
};
