import type { Command } from 'commander';
import { decides } from '../decision';
import { examples } from '../terminal';

export function register(program: Command): void {
  const command = program.command('reject').description('End the held run without a commit');
  decides(command, false).addHelpText('after', examples('reject customers.yaml --reason "The export was cut short"'));
}
