import base from './jest.config.mjs';

export default {
  ...base,
  roots: ['<rootDir>/test/spark'],
  testPathIgnorePatterns: [],
  globalSetup: '<rootDir>/test/spark/start.cjs',
  globalTeardown: '<rootDir>/test/spark/stop.cjs',
  testTimeout: 600_000,
  maxWorkers: 1,
};
