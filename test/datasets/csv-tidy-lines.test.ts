import fc from 'fast-check';
import { dialectOf, isBlank, recordReader } from '../../src/datasets/files/csv-records';
import { tidyDialect } from '../../src/datasets/files/csv-tidy';
import { tidyLineTest } from '../../src/datasets/files/csv-tidy-lines';

const header = ['id', 'b'];
const testFor = (dialect) => tidyLineTest({ dialect, header }, tidyDialect(dialect).quote);

test.each(['1,a', '1,', '"1","a, ""b"""', 'ids,b'])('%j needs no tidying', (line) => {
  expect(testFor(dialectOf(',', {}))(line)).toBe(true);
});

test.each([{}, { quote: 'none' }, { escape: '\\' }, { quote: 'none', escape: '\\' }])(
  'with %j, a line that passes splits into one well-formed row',
  (options) => {
    const dialect = dialectOf(',', options);
    const isTidy = testFor(dialect);
    const field = fc.array(fc.constantFrom('"', '""', '"a,"', 'id', '"id"', 'b', ',', ' ', '\\', '\r'), {
      maxLength: 3,
    });
    const lines = fc.sample(fc.tuple(field, field), { seed: 25, numRuns: 20_000 });
    const passing = lines.map((fields) => fields.map((parts) => parts.join('')).join(',')).filter(isTidy);
    expect(passing.length).toBeGreaterThan(100);

    const misjudged = passing.filter((text) => {
      const record = recordReader({ name: 'in.csv' }, dialect).read({ number: 2, text, end: '\n' });
      if (!record || record.strayAt !== undefined || record.fields.length !== header.length) return true;
      const hasEscape = options.escape !== undefined && text.includes(options.escape);
      return hasEscape || isBlank(record.fields, header.length) || record.fields.join() === header.join();
    });
    expect(misjudged).toEqual([]);
  },
);
