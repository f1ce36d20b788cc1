import { keyFrom } from '../../cli/record-flag';
import { valuesOfKey } from '../../src/history/record-key';

const valuesOf = (given, columns) => valuesOfKey(columns, keyFrom(given, columns));

test.each([[['7,2']], [['7', '2']], [['line=2', 'no=7']], [['line=2,no=7']]])('--key %j is one record', (given) => {
  expect(valuesOf(given, ['no', 'line'])).toEqual(['7', '2']);
});

test.each([
  [['1', '2'], ['id']],
  [['id=1', 'id=2'], ['id']],
  [
    ['no=7', 'line=1', 'no=7', 'line=2'],
    ['no', 'line'],
  ],
])('--key %j is refused, and not taken for its last record', (given, columns) => {
  expect(() => valuesOf(given, columns)).toThrow('A key names one record');
});
