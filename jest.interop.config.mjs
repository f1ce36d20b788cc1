import base from './jest.config.mjs';

export default { ...base, roots: ['<rootDir>/test/interop'], testPathIgnorePatterns: [], testTimeout: 1_200_000 };
