import { trackCurrentTest } from './current-test.ts';

trackCurrentTest();
