import { CronExpressionParser } from 'cron-parser';
import type { Schedule } from '../../src/model/operations';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

/** Warns of the days in the coming year on which a change of the clocks skips or repeats the schedule's time. */
export function clockChangeWarnings(schedule: Schedule, from = new Date()): string[] {
  if (!('cron' in schedule) || /^(@hourly|\S+ +\*( |$))/.test(schedule.cron)) return [];
  const { cron, timezone } = schedule;
  return clockChanges(timezone, from.getTime()).flatMap(({ at, before, after }) => {
    // Wall-clock times, written as if they were UTC.
    const [start, end] = [at + Math.min(before, after), at + Math.max(before, after)];
    const slot = CronExpressionParser.parse(cron, { currentDate: start - 1, tz: 'UTC' })
      .next()
      .getTime();
    if (slot >= end) return [];
    const [day, time = ''] = new Date(slot).toISOString().split('T');
    const effect = after > before ? 'does not exist, so that run is skipped' : 'comes twice, and so may the run';
    return [`On ${day}, ${time.slice(0, 5)} in ${timezone} ${effect}. Choose another hour, or the time zone UTC.`];
  });
}

function clockChanges(timeZone: string, from: number): { at: number; before: number; after: number }[] {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  function offsetAt(time: number): number {
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
    return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
  }
  const changes = [];
  const first = from - (from % DAY);
  for (let day = first; day < first + 366 * DAY; day += DAY) {
    const [before, after] = [offsetAt(day), offsetAt(day + DAY)];
    if (before === after) continue;
    let at = day;
    while (offsetAt(at) === before) at += 15 * MINUTE;
    changes.push({ at, before, after });
  }
  return changes;
}
