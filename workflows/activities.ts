import {
  type ActivityOptions,
  type LocalActivityOptions,
  scheduleActivity,
  scheduleLocalActivity,
} from '@temporalio/workflow';
import { type Activities, ACTIVITY_PREFIX, type LocalActivities } from '../src/model/activities';
import { recordedName } from './compat/first-release';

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

export function callLocalActivity<Name extends keyof LocalActivities>(
  name: Name,
  input: Parameters<LocalActivities[Name]>[0],
): ReturnType<LocalActivities[Name]> {
  const type = ACTIVITY_PREFIX + recordedName(name);
  return scheduleLocalActivity(type, [input], LOCAL) as ReturnType<LocalActivities[Name]>;
}
