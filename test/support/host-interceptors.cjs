// A host's workflow interceptor, which marks each run that it sees.
const { upsertMemo, workflowInfo } = require('@temporalio/workflow');

function execute(input, next) {
  if (workflowInfo().workflowType === 'reconcileRun') upsertMemo({ intercepted: true });
  return next(input);
}

exports.interceptors = () => ({ inbound: [{ execute }] });
