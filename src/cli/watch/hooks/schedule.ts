import { parseDurationMs } from '../../../model/duration.ts';
import { messageOf, UserError } from '../../../model/errors.ts';

/** Starts calling `tick` on schedule. The result stops it. */
export type Schedule = (tick: () => void) => () => void;

/** Five fields, or six with seconds first; a word such as @hourly; or @every and a duration. TZ=ZONE may stand before. */
export async function compileSchedule(crontab: string): Promise<Schedule> {
  const [, timezone, pattern = ''] = /^(?:TZ=(\S+)\s+)?(.*)$/s.exec(crontab.trim()) ?? [];
  if (pattern.startsWith('@every ')) {
    const everyMs = Math.max(1000, parseDurationMs(pattern.slice('@every '.length).trim()));
    return (tick) => {
      const timer = setInterval(tick, everyMs);
      return () => clearInterval(timer);
    };
  }
  const { Cron } = await import('croner');
  const options = { timezone, mode: '5-or-6-parts', sloppyRanges: true } as const;
  try {
    new Cron(pattern, options).nextRun();
  } catch (error) {
    throw new UserError(
      `cannot read the crontab "${crontab}": ${messageOf(error).replace(/^\w+: |\.$/g, '')}`,
    );
  }
  return (tick) => {
    const job = new Cron(pattern, options, () => tick());
    return () => job.stop();
  };
}
