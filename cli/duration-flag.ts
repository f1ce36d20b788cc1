import { InvalidArgumentError, Option } from 'commander';
import { duration } from '../src/config/schemas';

function parseDuration(text: string): number {
  const { data, error } = duration.safeParse(text);
  if (error) throw new InvalidArgumentError('Write a length of time with its unit, such as 90s, 12h or 7d.');
  return data;
}

/** A flag whose value is a length of time, in milliseconds. */
export function durationOption(flags: string, description: string, fallback?: string): Option {
  const option = new Option(flags, description).argParser(parseDuration);
  return fallback ? option.default(parseDuration(fallback), fallback) : option;
}
