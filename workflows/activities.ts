import {
  type ActivityOptions,
  type LocalActivityOptions,
  scheduleActivity,
  scheduleLocalActivity,
} from '@temporalio/workflow';
import { type Activities, ACTIVITY_PREFIX, type LocalActivities } from '../src/model/activities';

const STEP: ActivityOptions = {
  startToCloseTimeout: '12h',
  // The time that a killed worker costs.
  heartbeatTimeout: '12s',
  retry: { maximumAttempts: 6, initialInterval: '1s' },
  // Clean-up must not begin while a step may still write.
  cancellationType: 'WAIT_CANCELLATION_COMPLETED',
};

const OPTIONS: { [Name in keyof Activities]?: ActivityOptions } = {
  announce: { startToCloseTimeout: '30s', retry: { maximumAttempts: 10, maximumInterval: '5m' } },
  abandon: { ...STEP, retry: { maximumAttempts: 3 } },
};

const LOCAL: LocalActivityOptions = { startToCloseTimeout: '5m', retry: { maximumAttempts: 6 } };

/** `summary` labels the activity in Temporal's web UI. */
export function callActivity<Name extends keyof Activities>(
  name: Name,
  input: Parameters<Activities[Name]>[0],
  summary?: string,
): ReturnType<Activities[Name]> {
  const options = { ...(OPTIONS[name] ?? STEP), summary };
  return scheduleActivity(ACTIVITY_PREFIX + name, [input], options) as ReturnType<Activities[Name]>;
}

function proxy<T extends object>(call: (name: keyof T & string, input: never) => unknown): T {
  return new Proxy({} as T, {
    get: (_, name) => (typeof name === 'string' ? (input: never) => call(name as keyof T & string, input) : undefined),
  });
}

/** The plugin's activities, with their timeouts and retry policies, for a workflow that chains them itself. */
export const reconcileActivities = proxy<Activities>(callActivity);

export const localActivities = proxy<LocalActivities>((name, input) =>
  scheduleLocalActivity(ACTIVITY_PREFIX + name, [input], LOCAL),
);
