import type { Activities } from '../../src/model/activities';
import { callActivity } from '../activities';

/** The plugin's activities, with their timeouts and retry policies. `reconcileWith` also keeps turns and holds. */
export const reconcileActivities = new Proxy({} as Activities, {
  get: (_, name) =>
    typeof name === 'string' ? (input: never) => callActivity(name as keyof Activities, input) : undefined,
});
