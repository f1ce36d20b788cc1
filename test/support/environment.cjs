const { TestEnvironment } = require('jest-environment-node');

// Node's own modules and native add-ons make these in the outer realm, where `instanceof` would not know them.
module.exports = class extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    Object.assign(this.global, { Error, Uint8Array, ArrayBuffer });
  }
};
