import type { Client } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../src/model/activities';

const ASK_AGAIN_MS = 60_000;
const ANSWER_WITHIN_MS = 2000;

/** A query that only an attribute of this type can be in. */
const PROBES: Record<string, string> = { Keyword: "STARTS_WITH 'a'", Datetime: "> '2000-01-01T00:00:00Z'" };

/**
 * Finds which of our search attributes the namespace has, since setting any other would stall the run. It asks by
 * counting workflows, which needs no operator's rights.
 */
export function searchAttributeFinder(): (client: Client) => Promise<string[]> {
  let known: { at: number; names: Promise<string[]> } | undefined;

  async function find(client: Client): Promise<string[]> {
    const found = Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) =>
      client
        .withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
          client.workflow.count(`WorkflowId = '' AND ${name} ${PROBES[type]}`),
        )
        .then(
          () => [name],
          () => [],
        ),
    );
    return (await Promise.all(found)).flat();
  }

  return (client) => {
    if (!known || Date.now() - known.at > ASK_AGAIN_MS) known = { at: Date.now(), names: find(client) };
    return known.names;
  };
}
