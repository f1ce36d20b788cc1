import { InputError } from '../model/errors';
import { localStorage } from './local';
import { schemeOf, withoutSecrets } from './location';
import type { Storage } from './storage';

/** The store that holds `location`. */
export function storageFor(location: string): Storage {
  if (!schemeOf(location)) return localStorage;
  throw new InputError(`${withoutSecrets(location)} is not on a store that can be read. Use a path.`);
}
