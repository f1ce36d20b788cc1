import { createRequire } from 'node:module';
import { codeOf, InputError } from '../model/errors';

/** Loads a package that only some jobs need. `install` lists all that `purpose` needs, so one command mends it. */
export function requirePeer(name: string, purpose: string, install = name): unknown {
  try {
    return createRequire(__filename)(name);
  } catch (cause) {
    if (codeOf(cause) !== 'MODULE_NOT_FOUND') throw cause;
    throw new InputError(
      `${purpose} needs the package ${name}. Install it beside temporal-reconcile: npm install ${install}`,
      { cause },
    );
  }
}
