// Writes the JSON Schemas that editors read, from the validators. A test fails while they are out of date.
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { jsonSchemas } = require('../dist/src/jobs/json-schema');

for (const [name, schema] of Object.entries(jsonSchemas())) {
  writeFileSync(join(__dirname, '../schemas', name), `${JSON.stringify(schema)}\n`);
}
