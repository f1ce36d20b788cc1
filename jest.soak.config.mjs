import interop from './jest.interop.config.mjs';

export default { ...interop, roots: ['<rootDir>/test/soak'] };
