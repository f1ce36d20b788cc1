// Parsers for the values of flags that several commands have.
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';

/** For a flag that takes a whole number. */
export function wholeNumber(least = 0): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Write a whole number from ${least}.`);
  };
}

/** For a repeatable flag that takes `a` or `a,b`. A name in double quotes may hold commas. */
export function names(text: string, earlier: string[] = []): string[] {
  const found = [...text.matchAll(/\s*"([^"]+)"\s*(?=,|$)|[^,]+/g)].map(([item, quoted]) => quoted ?? item.trim());
  if (found.length === 0) throw new InvalidArgumentError('Name a column.');
  return [...earlier, ...found];
}

/** For a repeatable flag that takes a file. */
export function files(file: string, earlier: string[] = []): string[] {
  return [...earlier, resolve(file)];
}
