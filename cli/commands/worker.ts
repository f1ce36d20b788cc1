import { setFlagsFromString } from 'node:v8';
import { type Command, InvalidArgumentError } from 'commander';
import { loadUsableJobs, withoutNamesakes } from '../../src/jobs/usable-jobs';
import { InputError } from '../../src/model/errors';
import { externalServer, withTemporal } from '../../worker/runtime/connect';
import type { Endpoint } from '../../worker/runtime/service/http';
import { sdkLogger } from '../../worker/runtime/service/log';
import { webhookSecret } from '../../worker/runtime/service/webhook';
import { durationOption } from '../duration-flag';
import { interruption } from '../exit';
import { addWorkFlags, connectOptions, type WorkFlags } from '../temporal-flags';
import { examples, print, printJson } from '../terminal';

interface Flags extends WorkFlags {
  monitor?: Endpoint;
  webhook?: Endpoint;
  schedules: boolean;
  grace: number;
}

function parseEndpoint(text: string): Endpoint {
  const [, host = '127.0.0.1', port] = /^(?:\[?(.+?)\]?:)?(\d+)$/.exec(text) ?? [];
  if (Number(port) <= 65_535) return { host, port: Number(port) };
  throw new InvalidArgumentError('Write a port, such as 9464, or an address and a port, such as 0.0.0.0:9464.');
}

export function register(program: Command): void {
  const command = program
    .command('worker')
    .description('Serve jobs until stopped: their schedules, notifications and runs')
    .argument('<jobs...>', 'job files, or folders of them')
    .option('--monitor <[host:]port>', 'serve /metrics and /health, on 127.0.0.1 unless a host is named', parseEndpoint)
    .option('--webhook <[host:]port>', 'take notifications over HTTP; needs RECONCILE_WEBHOOK_SECRET', parseEndpoint)
    .option('--no-schedules', "leave the jobs' schedules in Temporal as they are")
    .addOption(durationOption('--grace <time>', 'how long running steps may take to finish at shutdown', '25s'));
  addWorkFlags(command)
    .addHelpText('after', examples('worker jobs/', 'worker customers.yaml orders.yaml --monitor 9464 --memory 4GB'))
    .action(serve);
}

/**
 * With memory to spare, V8 lets a heap grow to four times what is alive before it collects old garbage. It does not
 * count DuckDB's results, which are freed only with their small wrappers, so a worker would swell for hundreds of runs.
 */
function collectGarbageSooner(): void {
  setFlagsFromString('--heap-growing-percent=20');
}

async function serve(paths: string[], flags: Flags): Promise<void> {
  collectGarbageSooner();
  const { jobs, faults } = withoutNamesakes(await loadUsableJobs(paths));
  const webhook = flags.webhook && { ...flags.webhook, secret: webhookSecret() };
  const [folder = '', other] = new Set(jobs.map(({ job }) => job.folder));
  if (other !== undefined && !externalServer(flags.address)) {
    throw new InputError(
      `The jobs lie in ${folder} and in ${other}, and each folder has its own embedded server. ` +
        'Start a worker for each folder, or give --address.',
    );
  }

  await withTemporal(folder, { ...connectOptions(flags), logger: sdkLogger }, async (temporal) => {
    const { runService } = await import('../../worker/runtime/service/service.js');
    const { address, ui } = temporal.embedded ?? {};
    await runService(
      temporal,
      { jobs, faults },
      {
        ...flags,
        webhook,
        graceMs: flags.grace,
        signal: interruption,
        onReady({ monitor, webhook }) {
          const names = jobs.map(({ job }) => job.name);
          if (flags.json) return printJson({ jobs: names, address, ui, monitor, webhook });
          print(`Serving ${names.join(', ')}. Stop with Ctrl-C.`);
          const places = {
            "Temporal's web UI": ui,
            "Temporal's address": address,
            Monitoring: monitor,
            Webhook: webhook,
          };
          for (const [what, where] of Object.entries(places)) if (where) print(`${what}: ${where}`);
        },
      },
    );
  });
}
