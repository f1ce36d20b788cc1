import { styleText } from 'node:util';
import { harmless } from '../src/model/text';

/** Writes a result to standard output. Users' text in it must have passed through `harmless` or `textTable`. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Writes progress, a warning or an error to standard error. */
export function note(text: string): void {
  process.stderr.write(`${text.split('\n').map(harmless).join('\n')}\n`);
}

/** Colours the text, but only for a terminal that wants it. */
export function paint(style: 'bold' | 'dim' | 'green' | 'yellow' | 'red', text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** The closing part of a command's `--help`. */
export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  reconcile ${command}`).join('\n')}`;
}
