// A tombstone is the Kafka message without a value that follows a delete. kafka-console-consumer prints it as the line
// `null`, and kcat as an empty line or, with -Z, as `NULL`. It has no key there, so it says nothing and is skipped.

/**
 * An object's end, followed by lines that hold only such a word. No JSON value can directly follow a `}`, so this never
 * matches a null inside a row that spans several lines.
 */
const TOMBSTONES = /\}(?:\s*\n(?:null|NULL)(?=[ \t\r]*(?:\n|$)))+/g;

/** A chunk's last line is held back up to this length, since the next chunk may show it to be a tombstone. */
const LONGEST_TOMBSTONE_LINE = 16;

/** The text with its tombstones as empty lines. */
export async function* withoutTombstones(chunks: AsyncIterable<string>): AsyncIterable<string> {
  // The start of the file counts as the end of an object.
  let context = '}\n';
  function blanked(text: string): string {
    const whole = (context + text).replace(TOMBSTONES, (found) => found.replace(/null/gi, ''));
    const result = whole.slice(context.length);
    if (result.trim() !== '') context = result.trimEnd().endsWith('}') ? '}' : '';
    return result;
  }
  let heldBack = '';
  for await (const chunk of chunks) {
    const text = heldBack + chunk;
    const lastLine = Math.max(0, text.lastIndexOf('\n'));
    const end = text.length - lastLine <= LONGEST_TOMBSTONE_LINE ? lastLine : text.length;
    heldBack = text.slice(end);
    yield blanked(text.slice(0, end));
  }
  yield blanked(heldBack);
}
