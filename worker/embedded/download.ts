// A script: has Temporal's SDK download the Temporal CLI into the folder that it is given.
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { messageOf } from '../../src/model/errors';

process.env.TEMPORAL_VERSION_CHECK_DISABLED = '1';
TestWorkflowEnvironment.createLocal({
  server: { ip: '127.0.0.1', executable: { type: 'cached-download', downloadDir: process.argv[2] } },
})
  .then((environment) => environment.teardown())
  .catch((error: unknown) => {
    console.error(messageOf(error));
    process.exitCode = 1;
  });
