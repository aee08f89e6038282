// A dashboard on a gateway whose JobManagers the test plays.
import { temporaryFile } from '../support/lifetime.js';
import { PlayedJob, startForPlaying } from '../support/played_jobmanager.js';
import { AGENTS, openDashboard, press, shows, signIn, TOKENS, visit } from './dashboard.js';

/** @param {import('../support/lifetime.js').Owner} owner */
export async function openWithPlayedJobs(owner) {
  const tokens = temporaryFile(owner, 'tokens', `operator write ${TOKENS.write}\nwall read ${TOKENS.read}\n`);
  const gateway = await startForPlaying(owner, { agents: AGENTS, args: ['--token-file', tokens], token: TOKENS.write });
  const { page } = await openDashboard(owner, `${gateway.url}/#/applications`);
  await signIn(page, TOKENS.write);
  const head = page.locator('.page-head');
  const dialog = page.getByRole('dialog');

  /**
   * Creates an application, opens its page, and plays it until `t` ends.
   * @param {import('../support/lifetime.js').Owner} t @param {string} id
   * @param {object} [fields] Of its spec. @param {Partial<PlayedJob>} [habits]
   */
  async function play(t, id, fields = {}, habits = {}) {
    const job = Object.assign(new PlayedJob(t, gateway, id), habits);
    const spec = { id, jar: `/jobs/${id}.jar`, state_dir: `file:///state/${id}`, stable_after: '100ms', ...fields };
    await gateway.call('POST', '/v1/applications', spec);
    await visit(page, `applications/${id}`);
    await shows(head.locator('h1'), new RegExp(`^${id}$`));
    const path = `/v1/applications/${id}`;
    const has = async (check) => (await gateway.waitFor(path, ({ status }) => check(status))).status;
    return {
      job,
      path,
      /** Waits until `check` holds for its status, and gives that. */
      has,
      reaches: (phase) => has((status) => status.phase === phase),
      /** Waits until the job of run number `run` runs, and gives the path that it began from. */
      async runsAs(run) {
        await has((status) => status.run === run && status.phase === 'running');
        return job.starts.at(-1).origin?.path ?? 'empty';
      },
      async change(changes) {
        await gateway.call('PUT', path, { ...(await gateway.get(path)), ...changes });
      },
      async takeSavepoint() {
        const { number } = (await gateway.call('POST', `${path}/savepoints`)).status.savepoint_in_progress;
        const isIt = (savepoint) => savepoint.number === number;
        return (await has(({ savepoints }) => savepoints.some(isIt))).savepoints.find(isIt);
      },
    };
  }

  /** Presses a button of the page's head once the head shows `state`. */
  async function pressWhen(state, name) {
    await shows(head.locator('.tag'), new RegExp(`^${state}$`));
    await press(head, name);
  }

  return { gateway, page, head, dialog, play, pressWhen };
}
