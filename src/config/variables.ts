import { InputError } from '../model/errors';

/** Fills in each `${VAR}` from the environment. Only for text that comes from a job file. */
export function substitute(text: string): string {
  return text.replace(/\$\{(\w+)\}/g, (_, name: string) => {
    const value = process.env[name];
    if (value) return value;
    throw new InputError(`The job uses \${${name}}, which is not set here. Set that environment variable.`);
  });
}
