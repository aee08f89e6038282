// Specs with a marked secret in each field that takes text, and the search for those marks.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { OPERATIONS } from './openapi.js';
import { sleepers } from './pools.js';
import { TOKENS } from './teams.js';

/** The fields that everybody may read, under the reason. A name stands for all beneath it. */
export const PUBLIC = {
  'the gateway sets it': ['status', 'application'],
  'others must be able to name it': ['id', 'owner'],
  "it is one of the operator's settings": ['role', 'user', 'files'],
  'it is there to be shown, and to be searched for': ['labels'],
  'it explains why a worker waits, or holds what it holds': ['placement', 'resources'],
  'it is an address, or the name of a port': ['ports', 'flink.jobmanager', 'health_check.http.port', 'health_check.tcp'],
  'it holds only sizes, times and choices': ['flink.worker', 'savepoints'],
};

/** The further fields that Mesos must be told, under the reason. */
export const KNOWN_TO_MESOS = {
  'Mesos runs it': ['command.argv', 'health_check.argv', 'health_check.http.path'],
  'Mesos makes the container of it': ['container'],
  'the fetcher writes that file': ['uris.output_file'],
  'the start script looks for the program there': ['flink.home', 'flink.java_home'],
};

/** @param {Record<string, string[]>} table @param {string} field */
export const isListed = (table, field) => Object.values(table).flat().some((name) => `${field}.`.startsWith(`${name}.`));

// `ps` also shows the processes of other tests.
const PREFIX = `hush${randomBytes(4).toString('hex')}`;

/** @param {string} field */
export const mark = (field) => `${PREFIX}${field.replaceAll('.', '0')}9`;

/** The fields whose marks show in a text, or in the JSON of anything else. @param {unknown} value */
export function marksIn(value) {
  const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  const found = [...text.matchAll(new RegExp(`${PREFIX}([a-z_0]+)9`, 'g'))];
  return [...new Set(found.map(([, field]) => field.replaceAll('0', '.')))].sort();
}

/** @param {string} folder */
export const marksInFiles = (folder) =>
  marksIn(readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile()).map(({ name }) => readFileSync(join(folder, name), 'latin1')).join('\n'));

export const CONTAINER = {
  type: 'docker',
  image: mark('container.image'),
  volumes: [{ host_path: `/data/${mark('container.volumes.host_path')}`, container_path: `/${mark('container.volumes.container_path')}` }],
  parameters: [{ key: mark('container.parameters.key'), value: mark('container.parameters.value') }],
};

/**
 * Two pools, and two versions of an application, since a worker has only one kind of program and of check.
 * @param {{folder?: string, download?: string, container?: object}} places Flink and Java lie in `folder`.
 */
export function plantedSpecs({ folder = '', download = 'https://files.example/a', container }) {
  const worker = {
    env: { KEY: mark('env') },
    uris: [{ value: `${download}?signature=${mark('uris.value')}`, output_file: mark('uris.output_file') }],
    container,
  };
  const keysOf = (field) => ({
    [`${field}.url`]: `jdbc:x?pw=${mark(field)}`,
    [`containerized.master.env.${field.replace('.', '_')}`]: mark(field),
    [`containerized.taskmanager.env.${field.replace('.', '_')}`]: mark(field),
    [{ conf: 'env.java.default-opts.all', 'flink.conf': 'env.java.opts.all' }[field] ?? 'env.java.opts.taskmanager']: `-Dkey=${mark(field)}`,
  });
  const javaHome = `${folder}/${mark('flink.java_home')}`;
  const flink = { conf: keysOf('flink.conf'), file_conf: keysOf('flink.file_conf'), home: `${folder}/${mark('flink.home')}`, java_home: javaHome };
  const httpCheck = { ports: [{ name: 'web' }], health_check: { http: { port: 'web', path: `/${mark('health_check.http.path')}` }, grace: '1h' } };
  const commandCheck = { health_check: { argv: ['sh', '-c', 'test -n "$KEY"', mark('health_check.argv')], interval: '200ms', grace: '1h' } };
  const application = (jobmanager, taskmanager) => ({
    id: 'app',
    jar: `${download}/job.jar?signature=${mark('jar')}`,
    class: `${mark('class')}.Job`,
    args: [mark('args')],
    state_dir: `s3://me:${mark('state_dir')}@bucket/app`,
    conf: keysOf('conf'),
    stable_after: '100ms',
    jobmanager: { cpus: 0.5, ...worker, flink, ...jobmanager },
    taskmanager: { cpus: 0.5, ...worker, flink, ...taskmanager },
  });
  return {
    flink,
    pools: [
      { id: 'command', cpus: 0.5, memory: '64m', command: { argv: [`${javaHome}/bin/java`, mark('command.argv')] }, ...worker, ...httpCheck },
      { id: 'flink', cpus: 0.5, memory: '1g', flink: { ...flink, jobmanager: 'jm.example:6123' }, ...worker, ...commandCheck },
    ],
    versions: [application(commandCheck, httpCheck), application(httpCheck, commandCheck)],
  };
}

/**
 * Calls every route on all of the planted work, and gives those that show a mark. Only a token that cannot
 * change that work also gets to try the changes.
 * @param {import('./checked_gateway.js').CheckedGateway} gateway @param {keyof typeof TOKENS} name
 */
export async function routesShowingMarks(gateway, name) {
  const workers = await gateway.workers('');
  const ids = {
    pools: ['command', 'flink', 'app', 'app-taskmanager'],
    applications: ['app'],
    workers: workers.map(({ id }) => id),
    agents: [...new Set(workers.map(({ hostname }) => hostname).filter(Boolean))],
    orphans: ['none'],
  };
  const isTried = ({ method, path }) => /^\/(v1|metrics)/.test(path) && (method === 'GET' || ['ads', 'wall'].includes(name));
  const showing = [];
  for (const { method, path } of OPERATIONS.filter(isTried)) {
    for (const target of path.includes('{id}') ? ids[path.split('/')[2]].map((id) => path.replace('{id}', id)) : [path]) {
      // It collides with a planted pool, and fits nowhere.
      const body = method === 'GET' ? undefined : sleepers('command', { cpus: 64 });
      const query = { '/v1/events': '?after=0&limit=10000', '/v1/usage': '?by=pool' }[path] ?? '';
      const reply = await gateway.request(method, target + query, body, { authorization: `Bearer ${TOKENS[name]}` });
      if (marksIn([reply.body, [...reply.headers]]).length > 0) showing.push(`${method} ${target}`);
    }
  }
  return showing;
}
