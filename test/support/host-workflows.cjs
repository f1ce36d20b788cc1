// A host's own workflows, for the tests of `reconcileWith` and `on-commit`.
const { ApplicationFailure, condition, defineSignal, proxyActivities, setHandler } = require('@temporalio/workflow');
const plugin = require('../../dist/workflows/index.js');

const { note } = proxyActivities({ startToCloseTimeout: '1m', retry: { maximumAttempts: 1 } });

const SCRIPTS = {
  async phases(run) {
    for (const phase of ['load', 'check', 'diff']) await note(await run[phase]());
    return run.commit();
  },
  async review(run) {
    await note(await run.diff());
    return run.commit();
  },
  commit: (run) => run.commit(),
  veto: (run) => run.reject('No'),
  leave: (run) => run.load(),
  async throws(run) {
    await run.diff();
    throw ApplicationFailure.nonRetryable('Own fault');
  },
  async changesMind(run) {
    await Promise.race([run.commit(), new Promise((resolve) => setHandler(defineSignal('stop'), resolve))]);
    return run.reject('Too late');
  },
  async stall(run) {
    await note(await run.diff());
    await condition(() => false).catch(() => undefined);
    return run.commit();
  },
};

const scripted = (script, input) => plugin.reconcileWith(input, SCRIPTS[script]);

module.exports = {
  ...plugin,
  scripted,
  together: (inputs) => Promise.all(inputs.map((input) => scripted('commit', input))),
  afterCommit: (event) => note(event),
};
