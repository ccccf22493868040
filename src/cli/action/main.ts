// The GitHub Action's program. action.yml runs it twice.
import { messageOf } from '../../model/errors.ts';
import { EXIT } from '../exit-codes.ts';
import { note } from '../terminal.ts';
import { plan } from './plan.ts';
import { publish } from './publish.ts';

try {
  await (process.argv[2] === 'publish' ? publish() : plan());
} catch (error) {
  note(`kubeplan: ${messageOf(error)}`);
  process.exit(EXIT.noPlan);
}
process.exit(EXIT.fine);
