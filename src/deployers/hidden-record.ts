// An identity that only reads may not see the deployer's record, such as Helm's Secrets. The app is then rendered without it.

import { hasCode, UserError } from '../model/errors.ts';
import type { Deployer, Site } from './deployer.ts';

async function withoutRecord<T>(
  site: Site,
  task: (site: Site) => Promise<T>,
  adapt: (result: T, why: UserError) => T,
): Promise<T> {
  try {
    return await task(site);
  } catch (error) {
    if (!site.readOnly || !hasCode(error, 'forbidden')) throw error;
    return adapt(await task({ ...site, deployed: 'hidden' }), error);
  }
}

/** Its inventory then fails to be read, for the same reason, and the environment finds another way. */
export const toleratingHiddenRecord = (deployer: Deployer): Deployer => ({
  inputsOf: (app, site) =>
    withoutRecord(
      site,
      (each) => deployer.inputsOf(app, each),
      (inputs) => inputs,
    ),
  render: (app, site) =>
    withoutRecord(
      site,
      (each) => deployer.render(app, each),
      (rendered, why) => ({ ...rendered, readInventory: () => Promise.reject(why) }),
    ),
});
