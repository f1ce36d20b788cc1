// Preloaded into a measured process, which then tells its peak memory in kilobytes as it ends.
process.on('exit', () => require('node:fs').writeSync(2, `\npeak ${process.resourceUsage().maxRSS}\n`));
