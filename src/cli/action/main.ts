// The GitHub Action's program. action.yml runs it twice.
import { EXIT } from '../exit-codes.ts';
import { plan } from './plan.ts';
import { publish } from './publish.ts';

await (process.argv[2] === 'publish' ? publish() : plan());
process.exit(EXIT.fine);
