import base from './jest.config.mjs';

export default { ...base, testMatch: ['**/*.slow.test.ts'], testPathIgnorePatterns: [] };
