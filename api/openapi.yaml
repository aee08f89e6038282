openapi: 3.1.0
info:
  title: offergate
  version: '1'
  summary: A resource-manager gateway for Apache Mesos
  description: |
    Declare a pool, which is a worker spec and a count. The gateway finds room in the cluster's offers,
    launches the workers and keeps them running. A worker is a Flink TaskManager or any command. Or declare
    an application, which is a Flink job that the gateway runs and keeps running with its state.

    - A 2xx reply to a change means that the change is on disk.
    - A body is read as JSON whatever its `Content-Type`. A `null` field counts as absent, an unknown or
      repeated one is an error, and a GET or DELETE may carry `{}`.
    - Every error is `{"errors": ["..."]}`, and each message names the field and the cure.
    - A page that has a successor has `next`. Send it as `after`.
    - Every GET also answers HEAD.
    - A GET whose answer may be out of date has the headers `Offergate-Stale`, which is `master` or `storage` for
      what is away, and `Offergate-Age` in seconds. With the request header `Cache-Control: no-cache`, a gateway
      that has lost its database and the lead answers 503 in place of the last state that it knew.
    - With the request header `Offergate-Errors: 200`, an error has the status 200, and its real status is in
      the response header `Offergate-Status`. This is for browsers, which log every 4xx. A request that is
      refused before it is read, as with 413, keeps its status.
servers:
  - {url: '..', description: The gateway that serves this description.}
tags:
  - {name: Pools, description: Worker specs with a count.}
  - {name: Applications, description: Flink clusters that the gateway runs.}
  - {name: JobManagers, description: What the gateway's own JobManagers call. Other programs have no use for it.}
  - {name: Workers, description: Single Mesos tasks.}
  - {name: Teams, description: Who holds and has used what.}
  - {name: Cluster, description: Agents and their offers.}
  - {name: Dry runs, description: Answers that store nothing.}
  - {name: Gateway, description: The gateway and its Mesos framework as a whole.}
  - {name: Files, description: 'The dashboard, and what agents fetch.'}

paths:
  /v1/status:
    get:
      operationId: getStatus
      tags: [Gateway]
      summary: Read the state of the gateway and its master
      security: [{token: [read]}]
      responses:
        '200': {$ref: '#/components/responses/Status'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/pools:
    get:
      operationId: listPools
      tags: [Pools]
      summary: List pools, by id
      security: [{token: [read]}]
      parameters:
        - {$ref: '#/components/parameters/Limit'}
        - {$ref: '#/components/parameters/After'}
      responses:
        '200':
          description: A page of pools.
          content:
            application/json: {schema: {$ref: '#/components/schemas/PoolPage'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: createPool
      tags: [Pools]
      summary: Create a pool
      description: Safe to repeat when the pool has an `id`; the repeat gives 200. The same id with another spec is a conflict.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody: {$ref: '#/components/requestBodies/Pool'}
      responses:
        '200': {$ref: '#/components/responses/PoolOrPreview'}
        '201':
          description: The pool is stored.
          headers:
            ETag: {description: Changes with the pool's spec and count., schema: {type: string}}
            Location: {description: 'The pool, relative to this URL.', schema: {type: string}}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Pool'}}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/pools/{id}:
    parameters:
      - {$ref: '#/components/parameters/PoolId'}
    get:
      operationId: getPool
      tags: [Pools]
      summary: Read a pool
      description: While workers wait, `status.reasons` says why.
      security: [{token: [read]}]
      responses:
        '200': {$ref: '#/components/responses/Pool'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    put:
      operationId: replacePool
      tags: [Pools]
      summary: Replace a pool's spec
      description: >-
        A new worker spec rolls the workers a few at a time, and the rollout halts if the new ones fail.
        Without `count`, the count stays. A change of `managed_by` is a conflict.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody: {$ref: '#/components/requestBodies/Pool'}
      responses:
        '412': {$ref: '#/components/responses/Outdated'}
        '200': {$ref: '#/components/responses/PoolOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    patch:
      operationId: scalePool
      tags: [Pools]
      summary: Change a pool's count, or hand it to another owner
      description: >-
        Scaling down takes pending workers first, then those that free whole GPU agents. It is a conflict for a
        pool that an owner manages under a lease, such as the Flink driver's.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/NewCount'}}
      responses:
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        '412': {$ref: '#/components/responses/Outdated'}
        '200': {$ref: '#/components/responses/PoolOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deletePool
      tags: [Pools]
      summary: Stop the workers and remove the pool
      description: The workers are `stopping` until their processes have ended.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '412': {$ref: '#/components/responses/Outdated'}
        '200':
          description: The pool is removed. With `dry_run`, what would happen.
          content:
            application/json: {schema: {$ref: '#/components/schemas/DeletedPoolOrPreview'}}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/pools/{id}/workers:
    parameters:
      - {$ref: '#/components/parameters/PoolId'}
    post:
      operationId: addWorker
      tags: [Workers]
      summary: Add one worker and raise the count
      description: >-
        Repeating an `id` adds no worker. Once that worker is stopping or has ended, the id is a conflict for
        14 days.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody:
        required: false
        content:
          application/json: {schema: {$ref: '#/components/schemas/NewWorker'}}
      responses:
        '200':
          description: A worker with this id is already active in the pool. With `dry_run`, what would happen.
          content:
            application/json: {schema: {$ref: '#/components/schemas/WorkerOrPreview'}}
        '201':
          description: The worker is stored.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Worker'}}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/pools/{id}/lease:
    parameters:
      - {$ref: '#/components/parameters/PoolId'}
    post:
      operationId: renewLease
      tags: [Pools]
      summary: Renew a pool's lease
      description: A pool without a `lease` is a conflict.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/PoolOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/pools/{id}/backoff:
    parameters:
      - {$ref: '#/components/parameters/PoolId'}
    delete:
      operationId: clearBackoff
      tags: [Pools]
      summary: Try a failing pool again now
      description: >-
        Ends the back-off, resumes a halted rollout, opens the agents that the pool avoids, lets the workers that
        timed out wait again, and lets a pool whose claims failed pre-empt again.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/PoolOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/workers:
    get:
      operationId: listWorkers
      tags: [Workers]
      summary: List workers, by id
      description: Workers that ended lately are included.
      security: [{token: [read]}]
      parameters:
        - {$ref: '#/components/parameters/PoolFilter'}
        - {$ref: '#/components/parameters/StateFilter'}
        - {$ref: '#/components/parameters/AgentFilter'}
        - {$ref: '#/components/parameters/Limit'}
        - {$ref: '#/components/parameters/After'}
      responses:
        '200':
          description: A page of workers.
          content:
            application/json: {schema: {$ref: '#/components/schemas/WorkerPage'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/workers/{id}:
    parameters:
      - {$ref: '#/components/parameters/WorkerId'}
    get:
      operationId: getWorker
      tags: [Workers]
      summary: Read a worker
      security: [{token: [read]}]
      responses:
        '200': {$ref: '#/components/responses/Worker'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: stopWorker
      tags: [Workers]
      summary: Stop a worker and lower the count
      description: Repeating it changes nothing.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/WorkerOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/workers/{id}/restart:
    parameters:
      - {$ref: '#/components/parameters/WorkerId'}
    post:
      operationId: restartWorker
      tags: [Workers]
      summary: Replace a worker, and keep the count
      description: >-
        Repeating it changes nothing. It is a conflict for a worker that is pending, or that stops or has ended for
        another reason. For a JobManager it restarts the application.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/WorkerOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/workers/{id}/logs:
    parameters:
      - {$ref: '#/components/parameters/WorkerId'}
    get:
      operationId: getLogs
      tags: [Workers]
      summary: Read a worker's output from its agent
      description: >-
        It is for the owner and the operator, since a worker may print its secrets. Without `stream`, `offset` and `before`,
        it gives the end of stdout and of stderr. With any of them, it gives one page of one stream.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/Bytes'}
        - name: stream
          in: query
          description: Only a TaskManager has `log`.
          schema: {type: string, enum: [stdout, stderr, log], default: stdout}
        - name: offset
          in: query
          description: Read on from this byte. To follow the stream, pass each page's `next`.
          schema: {type: integer, minimum: 0}
        - name: before
          in: query
          description: Read back from this byte. To page back, pass each page's `offset`.
          schema: {type: integer, minimum: 0}
      responses:
        '200':
          description: The text, in whole characters. It is empty until the worker has a sandbox.
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/Logs'}
                  - {$ref: '#/components/schemas/LogPage'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410':
          description: The agent has pruned the sandbox, or never made one.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Errors'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '502':
          description: The agent cannot be reached, is too slow, or turns the gateway away.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Errors'}}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/applications:
    get:
      operationId: listApplications
      tags: [Applications]
      summary: List applications, by id
      security: [{token: [read]}]
      parameters:
        - {$ref: '#/components/parameters/Limit'}
        - {$ref: '#/components/parameters/After'}
      responses:
        '200':
          description: A page of applications.
          content:
            application/json: {schema: {$ref: '#/components/schemas/ApplicationPage'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: createApplication
      tags: [Applications]
      summary: Create an application
      description: >-
        Safe to repeat when it has an `id`; the repeat gives 200. If `state_dir` holds the state of a deleted
        application, the job goes on from it. With a `jar`, it needs `state_dir` or `upgrade: stateless`.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody: {$ref: '#/components/requestBodies/Application'}
      responses:
        '200': {$ref: '#/components/responses/ApplicationOrPreview'}
        '201': {$ref: '#/components/responses/Application'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/applications/{id}:
    parameters:
      - {$ref: '#/components/parameters/ApplicationId'}
    get:
      operationId: getApplication
      tags: [Applications]
      summary: Read an application
      security: [{token: [read]}]
      responses:
        '200': {$ref: '#/components/responses/Application'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    put:
      operationId: replaceApplication
      tags: [Applications]
      summary: Replace an application's spec
      description: >-
        A change to the job or its cluster is a new version. If that fails, the earlier spec is put back.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody: {$ref: '#/components/requestBodies/Application'}
      responses:
        '200': {$ref: '#/components/responses/ApplicationOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        '412': {$ref: '#/components/responses/Outdated'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    patch:
      operationId: patchApplication
      tags: [Applications]
      summary: Rescale, suspend or resume an application
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/ApplicationPatch'}}
      responses:
        '200': {$ref: '#/components/responses/ApplicationOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        '412': {$ref: '#/components/responses/Outdated'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deleteApplication
      tags: [Applications]
      summary: Stop the job with a savepoint, and remove the application
      description: >-
        It waits up to 20 s for the savepoint. If that fails, the answer is 409 and the job runs on. With `force`,
        no savepoint is taken. The state stays on disk.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200':
          description: The application is removed. With `dry_run`, what would happen.
          content:
            application/json: {schema: {$ref: '#/components/schemas/DeletionOrPreview'}}
        '202':
          description: The savepoint is still being taken. The application is removed once it is complete.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Deletion'}}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        '412': {$ref: '#/components/responses/Outdated'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/applications/{id}/versions:
    parameters:
      - {$ref: '#/components/parameters/ApplicationId'}
    get:
      operationId: listVersions
      tags: [Applications]
      summary: List the last 100 versions, oldest first
      security: [{token: [read]}]
      responses:
        '200':
          description: The versions.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Versions'}}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/applications/{id}/access:
    parameters:
      - {$ref: '#/components/parameters/ApplicationId'}
    get:
      operationId: getAccess
      tags: [Applications]
      summary: Get the credential of Flink's REST port and web UI
      description: It is a conflict until Flink listens.
      security: [{token: [team]}]
      responses:
        '200':
          description: How to reach Flink.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [rest_url, token, browser_url]
                properties:
                  rest_url: {type: string}
                  token:
                    type: string
                    description: >-
                      For `Authorization: Bearer`. It is empty where the port is open, and changes with the owner
                      and when the key is rotated.
                  browser_url: {type: string, description: The web UI. It holds a credential of its own.}
                  browser_url_expires_at: {type: string, format: date-time}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/applications/{id}/rollback:
    parameters:
      - {$ref: '#/components/parameters/ApplicationId'}
    post:
      operationId: rollBackApplication
      tags: [Applications]
      summary: Go back to an earlier version
      description: >-
        The job keeps its present state, unless the body names another. The version keeps its number, and
        `status.rolled_back` stays false.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody:
        required: false
        content:
          application/json: {schema: {$ref: '#/components/schemas/Rollback'}}
      responses:
        '200': {$ref: '#/components/responses/Preview'}
        '202': {$ref: '#/components/responses/Application'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        '412': {$ref: '#/components/responses/Outdated'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/applications/{id}/savepoints:
    parameters:
      - {$ref: '#/components/parameters/ApplicationId'}
    post:
      operationId: takeSavepoint
      tags: [Applications]
      summary: Take a savepoint
      description: >-
        It is `status.savepoint_in_progress` until `status.savepoints` lists it or `status.savepoint_error` is set.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/Preview'}
        '202': {$ref: '#/components/responses/Application'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '412': {$ref: '#/components/responses/Outdated'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/applications/{id}/restart:
    parameters:
      - {$ref: '#/components/parameters/ApplicationId'}
    post:
      operationId: restartApplication
      tags: [Applications]
      summary: Start the job again
      description: >-
        From its latest state, or this once from the state that the body names.
      security: [{token: [team]}]
      parameters:
        - {$ref: '#/components/parameters/IfMatch'}
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody:
        required: false
        content:
          application/json: {schema: {$ref: '#/components/schemas/Restart'}}
      responses:
        '200': {$ref: '#/components/responses/Preview'}
        '202': {$ref: '#/components/responses/Application'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/ConflictOrLoss'}
        '412': {$ref: '#/components/responses/Outdated'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/teams:
    get:
      operationId: listTeams
      tags: [Teams]
      summary: List the teams with their GPUs, by name
      security: [{token: [read]}]
      responses:
        '200':
          description: The teams that the settings list.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Teams'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/usage:
    get:
      operationId: getUsage
      tags: [Teams]
      summary: Sum up what workers have held, by team or by pool
      description: A worker counts from its launch to its end, or to `until`. A report has at most 100,000 rows.
      security: [{token: [read]}]
      parameters:
        - name: since
          in: query
          description: A length of time before now such as `7d`, a day in UTC, or an RFC 3339 time. The default is 30 days before `until`.
          schema: {type: string}
        - {name: until, in: query, description: In the same forms. The default is now., schema: {type: string}}
        - {name: team, in: query, description: Only this owner's., schema: {type: string}}
        - {name: by, in: query, schema: {type: string, enum: [team, pool], default: team}}
        - name: format
          in: query
          description: 'Without it, `Accept: text/csv` also gives CSV.'
          schema: {type: string, enum: [json, csv], default: json}
      responses:
        '200':
          description: The sums. The CSV has a row for each GPU model.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Usage'}}
            text/csv: {schema: {type: string}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/offers:
    get:
      operationId: listOffers
      tags: [Cluster]
      summary: List agents with their offers, by agent id
      description: >-
        Reading keeps the view fresh. After a pause, the first read waits up to 3 s for the master. A page has
        500 agents by default.
      security: [{token: [read]}]
      parameters:
        - {$ref: '#/components/parameters/Limit'}
        - {$ref: '#/components/parameters/After'}
      responses:
        '200':
          description: A page of agents, and totals over all of them.
          content:
            application/json: {schema: {$ref: '#/components/schemas/OfferView'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/reservations:
    get:
      operationId: listReservations
      tags: [Cluster]
      summary: List the agents that are kept for waiting pools, the most urgent first
      description: A reservation binds only this gateway's work. It is not one of Mesos's dynamic reservations.
      security: [{token: [read]}]
      responses:
        '200':
          description: The reservations in force.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Reservations'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/targets:
    get:
      operationId: listTargets
      tags: [Workers]
      summary: List the metrics ports of running workers, for Prometheus's HTTP service discovery
      security: [{token: [read]}]
      parameters:
        - {$ref: '#/components/parameters/PoolFilter'}
        - name: port
          in: query
          description: The name of the port. The default is `metrics`, and every `metrics.reporter.NAME.port`.
          schema: {type: string}
      responses:
        '200':
          description: One group for each worker and port.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Targets'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/agents/{id}:
    parameters:
      - {$ref: '#/components/parameters/AgentId'}
    get:
      operationId: getAgent
      tags: [Cluster]
      summary: Read one agent's row of the offer view
      description: While the master is away, an agent that is not known gives 503 and not 404.
      security: [{token: [read]}]
      responses:
        '200':
          description: The agent.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Agent'}}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/agents/{id}/drain:
    parameters:
      - {$ref: '#/components/parameters/AgentId'}
    get:
      operationId: getDrain
      tags: [Cluster]
      summary: Read how far a drain has come, or what one would meet
      security: [{token: [read]}]
      responses:
        '200': {$ref: '#/components/responses/Drain'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    put:
      operationId: startDrain
      tags: [Cluster]
      summary: Close an agent, and move its workers and applications
      description: A drain goes by host name, and lasts until it is ended.
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/DrainOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: endDrain
      tags: [Cluster]
      summary: End a drain
      description: Workers that have not left stay. A cordon that was set apart from the drain stays too.
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/DrainOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/agents/{id}/cordon:
    parameters:
      - {$ref: '#/components/parameters/AgentId'}
    put:
      operationId: cordonAgent
      tags: [Cluster]
      summary: Keep new workers off an agent
      description: Running workers stay. A cordon goes by host name, so it outlasts the agent id.
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200':
          description: The host is cordoned. With `dry_run`, what would happen.
          content:
            application/json: {schema: {$ref: '#/components/schemas/CordonOrPreview'}}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: uncordonAgent
      tags: [Cluster]
      summary: Lift a cordon, and end a drain
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200':
          description: The host is open. With `dry_run`, what would happen.
          content:
            application/json: {schema: {$ref: '#/components/schemas/CordonOrPreview'}}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/agents/{id}/avoidance:
    parameters:
      - {$ref: '#/components/parameters/AgentId'}
    delete:
      operationId: clearAvoidance
      tags: [Cluster]
      summary: Open an agent to the pools that failed on it
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200':
          description: No pool avoids the agent. With `dry_run`, what would happen.
          content:
            application/json: {schema: {$ref: '#/components/schemas/ClearedAvoidanceOrPreview'}}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/orphans:
    get:
      operationId: listOrphans
      tags: [Workers]
      summary: List tasks that the database never knew, by id
      description: They appear after a backup is restored, and run until they are adopted or killed.
      security: [{token: [read]}]
      parameters:
        - {$ref: '#/components/parameters/Limit'}
        - {$ref: '#/components/parameters/After'}
      responses:
        '200':
          description: A page of orphans.
          content:
            application/json: {schema: {$ref: '#/components/schemas/OrphanPage'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/orphans/{id}/adopt:
    parameters:
      - {$ref: '#/components/parameters/WorkerId'}
    post:
      operationId: adoptOrphan
      tags: [Workers]
      summary: Make an orphan a worker of a pool
      description: It takes the place of a pending worker, or else raises the count.
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/Adoption'}}
      responses:
        '409': {$ref: '#/components/responses/Conflict'}
        '200': {$ref: '#/components/responses/WorkerOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/orphans/{id}:
    parameters:
      - {$ref: '#/components/parameters/WorkerId'}
    delete:
      operationId: killOrphan
      tags: [Workers]
      summary: Kill an orphan
      description: It becomes a stopping worker of no pool.
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/WorkerOrPreview'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/plan:
    post:
      operationId: planPools
      tags: [Dry runs]
      summary: Show where pools would land
      description: Decides as the next round would if all free room were offered, and stores nothing.
      security: [{token: [read]}]
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/PoolsToPlan'}}
      responses:
        '200':
          description: The placements, and why the rest would wait.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Plan'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/specs/resolve:
    post:
      operationId: resolveSpec
      tags: [Dry runs]
      summary: Work out a pool's sizes
      description: Stores nothing. `flink.jobmanager` may be left out.
      security: [{token: [read]}]
      requestBody: {$ref: '#/components/requestBodies/Pool'}
      responses:
        '200':
          description: The sizes.
          content:
            application/json: {schema: {$ref: '#/components/schemas/ResolvedSpec'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/container-sizes:
    get:
      operationId: listContainerSizes
      tags: [Dry runs]
      summary: List the container sizes in use, with their specs
      description: >-
        `memory` and `cpus` are rounded up as a spec would be, and then select one size.
      security: [{token: [read]}]
      parameters:
        - {$ref: '#/components/parameters/Memory'}
        - {$ref: '#/components/parameters/Cpus'}
      responses:
        '200':
          description: The sizes, smallest first.
          content:
            application/json: {schema: {$ref: '#/components/schemas/ContainerSizes'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/events:
    get:
      operationId: listEvents
      tags: [Gateway]
      summary: Read the log of changes, oldest first
      description: >-
        Without `after`, the newest `limit` events. To follow the log, send each reply's `last` as the next
        `after`.
      security: [{token: [read]}]
      parameters:
        - {$ref: '#/components/parameters/PoolFilter'}
        - {$ref: '#/components/parameters/ApplicationFilter'}
        - {$ref: '#/components/parameters/WorkerFilter'}
        - {$ref: '#/components/parameters/Limit'}
        - {$ref: '#/components/parameters/AfterEvent'}
      responses:
        '200':
          description: A page of events.
          content:
            application/json: {schema: {$ref: '#/components/schemas/EventPage'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/framework/register:
    post:
      operationId: registerFramework
      tags: [Gateway]
      summary: Register again after a removal or a takeover
      description: >-
        A removed framework gets a new id, and a superseded one takes its id back. In any other state it is a
        conflict.
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/StatusOrPreview'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/framework/rotate-key:
    post:
      operationId: rotateKey
      tags: [Gateway]
      summary: Void the URLs of teams' files, and the credentials of Flink's REST ports
      description: No worker is stopped. One that is fetching its files at that moment fails to launch.
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      responses:
        '200': {$ref: '#/components/responses/StatusOrPreview'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/framework/teardown:
    post:
      operationId: tearDownFramework
      tags: [Gateway]
      summary: End every worker and remove the framework from Mesos
      description: Every pool is removed too. While the gateway is not subscribed, it is a conflict.
      security: [{token: [write]}]
      parameters:
        - {$ref: '#/components/parameters/DryRun'}
        - {$ref: '#/components/parameters/Force'}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/Teardown'}}
      responses:
        '200': {$ref: '#/components/responses/StatusOrPreview'}
        '409': {$ref: '#/components/responses/Conflict'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/openapi.json:
    get:
      operationId: getOpenApi
      tags: [Gateway]
      summary: Read this description
      security: [{token: [read]}]
      responses:
        '200':
          description: An OpenAPI 3.1 document.
          content:
            application/json: {schema: {type: object}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /metrics:
    get:
      operationId: getMetrics
      tags: [Gateway]
      summary: Read the metrics
      security: [{token: [read]}]
      responses:
        '200':
          description: Prometheus's text format.
          content:
            text/plain: {schema: {type: string}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /healthz:
    get:
      operationId: getHealth
      tags: [Gateway]
      summary: Probe whether the gateway is alive
      security: []
      responses:
        '200':
          description: The scheduler answers.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Health'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /readyz:
    get:
      operationId: getReadiness
      tags: [Gateway]
      summary: Probe whether the gateway can launch
      description: A 503 says why it cannot.
      security: []
      responses:
        '200':
          description: It is subscribed to a master, and can store changes.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Readiness'}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /:
    get:
      operationId: getDashboard
      tags: [Files]
      summary: Load the dashboard
      security: []
      responses:
        '200':
          description: The page.
          content:
            text/html: {schema: {type: string}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /web/{name}:
    parameters:
      - {$ref: '#/components/parameters/FileName'}
    get:
      operationId: getWebFile
      tags: [Files]
      summary: Load a part of the dashboard
      security: []
      responses:
        '200':
          description: The file.
          content:
            text/html: {schema: {type: string}}
            text/javascript: {schema: {type: string}}
            text/css: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /files/workers/{id}/{key}/{name}:
    parameters:
      - {$ref: '#/components/parameters/WorkerId'}
      - {$ref: '#/components/parameters/FileKey'}
      - {$ref: '#/components/parameters/FileName'}
    get:
      operationId: getWorkerFile
      tags: [Files]
      summary: Fetch a worker's variables, Flink keys or credentials
      description: For the agents' fetcher, which gets the URL in the task. It works only while the worker is `launching`.
      security: []
      responses:
        '200': {$ref: '#/components/responses/File'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /files/pools/{id}/{key}/{name}:
    parameters:
      - {$ref: '#/components/parameters/PoolId'}
      - {$ref: '#/components/parameters/FileKey'}
      - {$ref: '#/components/parameters/FileName'}
    get:
      operationId: getPoolFile
      tags: [Files]
      summary: Fetch one of a pool's `files`, or of its `uris` that hold a credential
      description: For the agents' fetcher. It works only while a worker of the pool is `launching`.
      security: []
      responses:
        '200': {$ref: '#/components/responses/File'}
        '307':
          description: The URL that the pool names.
          headers:
            Location: {schema: {type: string}}
          content:
            text/plain: {schema: {type: string}}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /files/static/{key}/{name}:
    parameters:
      - {$ref: '#/components/parameters/FileKey'}
      - {$ref: '#/components/parameters/FileName'}
    get:
      operationId: getArtifact
      tags: [Files]
      summary: Fetch a file of `artifacts.flink`, or the driver
      description: For the agents' fetcher. The key changes with the file, so a reply can be cached for ever.
      security: []
      responses:
        '200': {$ref: '#/components/responses/File'}
        '404': {$ref: '#/components/responses/NotFound'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /driver/v1/report:
    post:
      operationId: reportJob
      tags: [JobManagers]
      summary: Report on the job, and get orders
      description: A report of `running` or a later status is a conflict until the job has been permitted to run.
      security: [{jobManager: []}]
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/JobReport'}}
      responses:
        '200':
          description: What to do.
          content:
            application/json: {schema: {$ref: '#/components/schemas/JobOrders'}}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Replaced'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /driver/v1/drain:
    get:
      operationId: getOwnDrain
      tags: [JobManagers]
      summary: Ask whether to hold SIGTERM off
      description: A TaskManager's credential opens this route too, and no other.
      security: [{jobManager: []}]
      responses:
        '200':
          description: The caller's worker is still wanted.
          content:
            application/json:
              schema:
                type: object
                required: [id, draining]
                properties:
                  id: {type: string}
                  draining: {type: boolean, description: 'Mesos drains its agent, and its job takes a savepoint.'}
        '410': {$ref: '#/components/responses/Replaced'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /driver/v1/pools/{id}:
    parameters:
      - {$ref: '#/components/parameters/PoolId'}
    get:
      operationId: getOwnPool
      tags: [JobManagers]
      summary: Read the TaskManagers' pool
      security: [{jobManager: []}]
      responses:
        '200': {$ref: '#/components/responses/Pool'}
        '410': {$ref: '#/components/responses/Replaced'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /driver/v1/pools/{id}/workers:
    parameters:
      - {$ref: '#/components/parameters/PoolId'}
    post:
      operationId: addOwnWorker
      tags: [JobManagers]
      summary: Add a TaskManager
      security: [{jobManager: []}]
      requestBody:
        required: false
        content:
          application/json: {schema: {$ref: '#/components/schemas/NewWorker'}}
      responses:
        '200': {$ref: '#/components/responses/Worker'}
        '201': {$ref: '#/components/responses/Worker'}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Replaced'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /driver/v1/workers:
    get:
      operationId: listOwnWorkers
      tags: [JobManagers]
      summary: List the TaskManagers
      security: [{jobManager: []}]
      parameters:
        - {$ref: '#/components/parameters/PoolFilter'}
        - {$ref: '#/components/parameters/StateFilter'}
        - {$ref: '#/components/parameters/Limit'}
        - {$ref: '#/components/parameters/After'}
      responses:
        '200':
          description: A page of workers.
          content:
            application/json: {schema: {$ref: '#/components/schemas/WorkerPage'}}
        '410': {$ref: '#/components/responses/Replaced'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /driver/v1/workers/{id}:
    parameters:
      - {$ref: '#/components/parameters/WorkerId'}
    get:
      operationId: getOwnWorker
      tags: [JobManagers]
      summary: Read a TaskManager
      security: [{jobManager: []}]
      responses:
        '200': {$ref: '#/components/responses/Worker'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Replaced'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: stopOwnWorker
      tags: [JobManagers]
      summary: Stop a TaskManager
      security: [{jobManager: []}]
      responses:
        '200': {$ref: '#/components/responses/Worker'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Replaced'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: >-
        A token from the operator's `token_file`, with the scope `read`, `team` or `write`; each includes those
        before it. `team` opens a route only for the work of the team that the token is named after.
        A gateway without tokens needs none, and serves only loopback or a proxy that authenticates.
    jobManager:
      type: http
      scheme: bearer
      description: The credential that a JobManager gets at its launch, good for its own TaskManagers alone.

  parameters:
    PoolId:
      {name: id, in: path, required: true, description: The pool., schema: {type: string}, example: train}
    ApplicationId:
      {name: id, in: path, required: true, description: The application., schema: {type: string}, example: clicks}
    ApplicationFilter:
      {name: application, in: query, description: 'Only those of this application, its JobManagers and its TaskManagers.', schema: {type: string}}
    WorkerId:
      {name: id, in: path, required: true, description: The worker or orphan., schema: {type: string}}
    AgentId:
      {name: id, in: path, required: true, description: An agent id or a host name., schema: {type: string}}
    FileKey:
      {name: key, in: path, required: true, description: An unguessable credential., schema: {type: string}}
    FileName:
      {name: name, in: path, required: true, description: The file's name., schema: {type: string}}
    IfMatch:
      name: If-Match
      in: header
      description: The `ETag` when the pool or application was read. The change is refused if it has another by now.
      schema: {type: string}
    DryRun:
      name: dry_run
      in: query
      description: >-
        With `true`, nothing is stored, and the reply says what would happen. The request is refused as it would be
        without this, except that `losses` are listed. `check` leaves out the placement and `waits`, which are the
        costly part.
      schema: {type: string, enum: ['true', check, 'false']}
    Force:
      name: force
      in: query
      description: >-
        With `true`, the request is carried out although it loses what a preview lists in `losses`, and an upgrade,
        a restart or a rollout waits neither for the master nor for room. A move still waits.
      schema: {type: string, enum: ['true', 'false']}
    Limit:
      name: limit
      in: query
      description: The most items in the page. The default is 1,000, unless the route says otherwise.
      schema: {type: integer, minimum: 1, maximum: 10000}
    After:
      {name: after, in: query, description: The `next` of the page before., schema: {type: string}}
    AfterEvent:
      name: after
      in: query
      description: Only events with a higher `id`.
      schema: {type: integer, minimum: 0}
    PoolFilter:
      {name: pool, in: query, description: Only those of this pool., schema: {type: string}}
    WorkerFilter:
      {name: worker, in: query, description: Only those of this worker., schema: {type: string}}
    AgentFilter:
      {name: agent_id, in: query, description: Only those launched on this agent., schema: {type: string}}
    StateFilter:
      name: state
      in: query
      description: States, with commas between them. `active` stands for all that come before `stopping`.
      schema: {type: string}
      example: pending,launching
    Bytes:
      name: bytes
      in: query
      description: How much of each stream to return.
      schema: {type: integer, minimum: 1, maximum: 1048576, default: 16384}
    Memory:
      {name: memory, in: query, description: Only the size that this rounds to., schema: {$ref: '#/components/schemas/Size'}, example: 4g}
    Cpus:
      name: cpus
      in: query
      description: Only the size that this rounds to. Ignored when `containers.match_cpus` is off.
      schema: {type: number, exclusiveMinimum: 0, maximum: 100000}

  requestBodies:
    Application:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ApplicationSpec'}
          example:
            id: clicks
            jar: file:///srv/jobs/clicks.jar
            class: org.example.Clicks
            parallelism: 4
            state_dir: file:///mnt/flink/clicks
            taskmanager: {cpus: 2, gpus: 1, memory: 4g, slots: 2}
    Pool:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/PoolSpec'}
          examples:
            taskManagers:
              summary: Two Flink TaskManagers with a GPU each
              value: {id: train, count: 2, gpus: 1, memory: 4g, flink: {jobmanager: 'jm.example:6123', slots: 2}}
            command:
              summary: A command with a port
              value:
                id: web
                cpus: 0.1
                memory: 256m
                ports: [{name: http}]
                command: {argv: [sh, -c, 'exec python3 -m http.server "$PORT0"']}

  responses:
    Application:
      description: The application.
      headers:
        ETag: {description: Changes with its spec., schema: {type: string}}
      content:
        application/json: {schema: {$ref: '#/components/schemas/Application'}}
    PoolOrPreview:
      description: The pool, with its `ETag`. With `dry_run`, what would happen.
      content:
        application/json: {schema: {$ref: '#/components/schemas/PoolOrPreview'}}
    ApplicationOrPreview:
      description: The application, with its `ETag`. With `dry_run`, what would happen.
      content:
        application/json: {schema: {$ref: '#/components/schemas/ApplicationOrPreview'}}
    WorkerOrPreview:
      description: The worker. With `dry_run`, what would happen.
      content:
        application/json: {schema: {$ref: '#/components/schemas/WorkerOrPreview'}}
    StatusOrPreview:
      description: The gateway's state. With `dry_run`, what would happen.
      content:
        application/json: {schema: {$ref: '#/components/schemas/StatusOrPreview'}}
    DrainOrPreview:
      description: The host, and what is left on it. With `dry_run`, what would happen.
      content:
        application/json: {schema: {$ref: '#/components/schemas/DrainOrPreview'}}
    Preview:
      description: With `dry_run`, what would happen.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Preview'}}
    Replaced:
      description: The caller is no longer its application's JobManager.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Errors'}}
    Pool:
      description: The pool.
      headers:
        ETag: {description: Changes with the pool's spec and count., schema: {type: string}}
      content:
        application/json: {schema: {$ref: '#/components/schemas/Pool'}}
    Worker:
      description: The worker.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Worker'}}
    Status:
      description: The gateway's state.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Status'}}
    Drain:
      description: The host, and what is left on it.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Drain'}}
    File:
      description: The file, with a `Content-Length`.
      content:
        application/octet-stream: {schema: {type: string}}
    NotFound:
      description: There is no such thing.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Errors'}}
    Conflict:
      description: The request does not fit the present state.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Errors'}}
    ConflictOrLoss:
      description: >-
        The request does not fit the present state, or it would lose what the messages name and lacks `force`.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Errors'}}
    Outdated:
      description: The pool has changed since the `ETag` in `If-Match` was given. Nothing was stored.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Errors'}}
    Refused:
      description: >-
        Nothing was stored. 400 is bad input or a limit, 401 a missing or unknown token, 403 a scope, a team's rules,
        a foreign `Host` or `Origin` or an unannounced proxy, 408 a request that came too slowly, 413 a body above
        `limits.body`, and 431 headers that are too long.
      content:
        application/json: {schema: {$ref: '#/components/schemas/Errors'}}
    Unavailable:
      description: >-
        The gateway cannot do this now, as when its disk is full or it is stopping. Try again. Nothing was stored,
        unless the reply has the header `Offergate-In-Doubt`, which only gateways that share a database send.
      headers:
        Retry-After: {description: Seconds to wait., schema: {type: integer}}
      content:
        application/json: {schema: {$ref: '#/components/schemas/Errors'}}

  schemas:
    Errors:
      type: object
      additionalProperties: false
      required: [errors]
      properties:
        errors: {type: array, minItems: 1, items: {type: string, minLength: 1}}
      examples:
        - errors: ['gpus: 0.5 is a fraction; use a whole number']

    Id:
      type: string
      pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$'
    Count: {type: integer, minimum: 0}
    Amount: {type: number, minimum: 0}
    Time: {type: string, format: date-time, examples: ['2026-03-01T12:00:00.000Z']}
    Size:
      type: string
      description: A number with a unit, in powers of 1024. A bare number is refused.
      examples: [4g, 4 GB, 4GiB, 4Gi, 1.5g, 1024b]
    Duration:
      type: [string, integer]
      description: A number with a unit, or 0.
      examples: [250ms, 30s, 5m, 2h, 7d]
    Next: {type: string, description: The `after` of the next page. Absent on the last one.}
    TextMap:
      type: object
      description: A number or boolean becomes text. A value that the caller may not see reads `(hidden)`.
      maxProperties: 1000
      additionalProperties: {type: [string, number, boolean]}
    FlinkConf:
      type: object
      description: >-
        Flink keys. A nested object stands for keys with dots, and a list for its items with `;` between them.
        Replies have the flat form, in which a value that the caller may not see reads `(hidden)`.
      maxProperties: 1000
      additionalProperties: {type: [string, number, boolean, object, array]}
    Changed: {type: boolean, description: 'Only in the reply to a change. False when it was so already.'}
    Doubts:
      type: array
      description: Why this answer may not hold, such as a master that is away. Empty when there is no doubt.
      items: {type: string}
    Scalars:
      type: object
      description: Mesos scalars by name, custom ones too. `mem` and `disk` are in MiB.
      required: [cpus, mem, disk, gpus]
      properties:
        cpus: {$ref: '#/components/schemas/Amount'}
        mem: {$ref: '#/components/schemas/Amount'}
        disk: {$ref: '#/components/schemas/Amount'}
        gpus: {$ref: '#/components/schemas/Amount'}
      additionalProperties: {$ref: '#/components/schemas/Amount'}
      examples:
        - {cpus: 8, mem: 16384, disk: 0, gpus: 2, network: 1000}
    Window:
      type: object
      description: A maintenance window. Without `end`, it is open-ended.
      additionalProperties: false
      required: [start]
      properties:
        start: {$ref: '#/components/schemas/Time'}
        end: {$ref: '#/components/schemas/Time'}
    Reasons:
      type: array
      description: Why workers wait, the main cause first.
      items:
        type: object
        additionalProperties: false
        required: [reason, agents, message]
        properties:
          reason:
            type: string
            description: >-
              The resource that agents lack (`gpus`, `cpus`, `mem`, `disk`, `ports` or a custom name); what rules
              them out (`constraint`, `unchecked`, `cordoned`, `maintenance`, `deactivated`, `drained`, `region`,
              `avoided`, `earmarked`, `reserved`, `kept_for_guarantees`, `gpu_agent`); or `too_large`, `quota`,
              `gpu_cap`, `launch_size`, `no_offers`, `gang`, `patience`, `backoff`, `invalid`, `role`,
              `disconnected`, `storage`, `guarantee`, `max_gpus`, `max_cpus`, `max_memory`, `preemption`,
              `preemption_backoff`, `no_victims`, `other_framework` or `preempted`.
          agents: {type: integer, minimum: 0, description: How many agents it applies to.}
          message: {type: string, minLength: 1}
      examples:
        - [{reason: gpus, agents: 12, message: needs 8 GPUs; the most free on one agent is 4 (gpu-7)}]

    Owner:
      type: string
      description: >-
        A team, or a token's name. Only in requests; replies have `status.owner`. New work belongs to the caller by
        default. Only the operator names another team, or hands work over with a PATCH that has no other field.

    PoolSpec:
      type: object
      description: It needs exactly one of `flink` and `command`, and a size in `memory` or in `flink`.
      additionalProperties: false
      properties:
        id: {$ref: '#/components/schemas/Id', description: Generated when absent.}
        count: {type: integer, minimum: 0, maximum: 50000, default: 1}
        cpus:
          type: number
          exclusiveMinimum: 0
          maximum: 100000
          description: The default is 1; for Flink it is `taskmanager.cpu.cores`, else the slot count.
        gpus: {type: integer, minimum: 0, maximum: 1024, description: A worker gets exactly this many or waits.}
        memory: {$ref: '#/components/schemas/Size'}
        disk: {$ref: '#/components/schemas/Size'}
        resources:
          type: object
          description: Further Mesos scalars.
          maxProperties: 100
          additionalProperties: {type: number, minimum: 0, maximum: 1000000000}
        flink: {$ref: '#/components/schemas/FlinkSpec'}
        command:
          type: object
          additionalProperties: false
          required: [argv]
          properties:
            argv:
              type: array
              description: The program and its arguments. No shell reads them.
              minItems: 1
              maxItems: 1000
              items: {type: string}
        ports:
          type: array
          description: The worker finds their numbers in `PORT0`, `PORT1`, ...
          maxItems: 100
          items:
            type: object
            additionalProperties: false
            properties:
              name: {type: string, description: 'For Flink, the key that gets the number.'}
              port: {type: integer, minimum: 0, maximum: 65535, description: Absent or 0 for any offered port.}
        placement: {$ref: '#/components/schemas/Placement'}
        role: {type: string, description: One of the gateway's roles. The default is its first.}
        priority: {type: integer, minimum: -1000000, maximum: 1000000, default: 0, description: Higher goes first.}
        preemptible:
          {type: boolean, default: false, description: 'It may borrow idle GPUs, and may be stopped to give them back.'}
        owner: {$ref: '#/components/schemas/Owner'}
        env: {$ref: '#/components/schemas/TextMap'}
        labels: {$ref: '#/components/schemas/TextMap'}
        user: {type: string, description: The Unix user. Any but the framework's must be in `allow.users`.}
        uris: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Uri'}}
        files:
          type: array
          description: Names from `artifacts.files`, fetched into the sandbox.
          maxItems: 100
          items: {type: string}
        container: {$ref: '#/components/schemas/Container'}
        health_check: {$ref: '#/components/schemas/HealthCheck'}
        restart: {type: string, enum: [always, on-failure, never], default: always}
        managed_by:
          type: string
          enum: [gateway, owner]
          default: gateway
          description: With `owner`, a worker that ends lowers the count and is not replaced.
        pending_timeout:
          {$ref: '#/components/schemas/Duration', description: A worker that waits this long for room fails.}
        unreachable_grace:
          {$ref: '#/components/schemas/Duration', default: 5m, description: Then an unreachable worker is lost.}
        kill_grace: {$ref: '#/components/schemas/Duration', default: 30s, description: From SIGTERM to SIGKILL.}
        lease:
          {$ref: '#/components/schemas/Duration', description: The pool is removed unless renewed this often.}
        rollout_batch:
          type: integer
          minimum: 0
          maximum: 50000
          description: Workers that a rollout replaces at a time. The default is a quarter of the count, 1 to 10.
        application: {type: string, description: Only in replies. The application that this pool is part of.}
        status: {type: object, description: 'Ignored, so that a reply can be edited and sent back.'}
    HealthCheck:
      type: object
      description: It needs exactly one of `http`, `tcp` and `argv`. The agent runs it.
      additionalProperties: false
      properties:
        http:
          type: object
          description: Passes when a GET on 127.0.0.1 gives a status from 200 to 399.
          additionalProperties: false
          required: [port]
          properties:
            port: {type: string, description: The name of one of the pool's ports.}
            path: {type: string, default: /}
        tcp:
          type: object
          description: Passes when 127.0.0.1 accepts a connection.
          additionalProperties: false
          required: [port]
          properties:
            port: {type: string, description: The name of one of the pool's ports.}
        argv: {type: array, description: Passes when it exits with 0., minItems: 1, maxItems: 1000, items: {type: string}}
        interval: {$ref: '#/components/schemas/Duration', default: 5s, description: At least 100ms.}
        timeout: {$ref: '#/components/schemas/Duration', default: 10s, description: At least 100ms.}
        grace:
          {$ref: '#/components/schemas/Duration', default: 2m, description: Failures before the first pass count only after this.}
        failures: {type: integer, minimum: 1, maximum: 1000000, default: 3, description: So many in a row end the worker.}
    FlinkSpec:
      type: object
      additionalProperties: false
      properties:
        jobmanager:
          type: string
          description: The RPC address. Optional with `high-availability.*` keys.
          examples: ['jm.example:6123']
        slots: {type: integer, minimum: 1, maximum: 100000}
        worker: {$ref: '#/components/schemas/WorkerResourceSpec'}
        conf: {$ref: '#/components/schemas/FlinkConf', description: Flink keys. Their values are hidden from other owners.}
        file_conf:
          $ref: '#/components/schemas/FlinkConf'
          description: Flink keys that travel as a file. Never shown. In a PUT, `(hidden)` keeps the stored value.
        home: {type: string, description: Where Flink is on the agent.}
        java_home: {type: string, description: Where Java is on the agent.}
    WorkerResourceSpec:
      type: object
      description: Flink's class of this name. It takes the place of `memory`.
      additionalProperties: false
      required: [task_heap, network]
      properties:
        task_heap: {$ref: '#/components/schemas/Size'}
        task_off_heap: {$ref: '#/components/schemas/Size'}
        network: {$ref: '#/components/schemas/Size'}
        managed: {$ref: '#/components/schemas/Size'}
    Placement:
      type: object
      additionalProperties: false
      properties:
        strategy: {type: string, enum: [gpu-aware, pack, spread], default: gpu-aware}
        constraints:
          description: Marathon's lists, Spark's text, or both in one list.
          type: [array, string]
          maxItems: 100
          items: {type: [array, string], maxItems: 3, items: {type: [string, number, boolean]}}
          examples:
            - [[gpu_model, LIKE, T4|A10], ['@hostname', UNIQUE]]
            - 'gpu_model:T4,A10;rack'
        gang: {type: boolean, default: false, description: Launch all missing workers or none.}
        restart_together:
          type: boolean
          default: false
          description: For a gang. The end of one worker, other than a clean exit, stops the rest.
    Uri:
      type: [string, object]
      description: A download for the sandbox.
      additionalProperties: false
      required: [value]
      properties:
        value: {type: string}
        output_file: {type: string, description: Relative to the sandbox.}
        executable: {type: boolean, default: false}
        extract: {type: boolean, default: true}
        cache: {type: boolean, default: false}
    Container:
      type: object
      additionalProperties: false
      properties:
        type:
          type: string
          enum: [mesos, docker]
          default: mesos
          description: The containerizer. Only `mesos` can have GPUs, and it runs Docker images too.
        image: {type: string}
        force_pull: {type: boolean, default: false}
        volumes:
          type: array
          maxItems: 100
          items:
            type: [string, object]
            description: As text, `[host:]container[:RO|RW]`. A host path must be under `allow.host_paths`.
            additionalProperties: false
            required: [container_path]
            properties:
              host_path: {type: string}
              container_path: {type: string}
              mode: {type: string, enum: [RW, RO], default: RW}
        parameters:
          description: Options of `docker run`. Each key must be in `allow.docker_parameters`.
          oneOf:
            - {$ref: '#/components/schemas/TextMap'}
            - type: array
              maxItems: 100
              items:
                type: object
                additionalProperties: false
                required: [key, value]
                properties:
                  key: {type: string}
                  value: {type: [string, number, boolean]}
    Pool:
      description: A stored pool, with its defaults filled in.
      allOf:
        - {$ref: '#/components/schemas/PoolSpec'}
        - type: object
          required: [id, count, role, priority, restart, managed_by, placement, unreachable_grace, kill_grace, status]
          properties:
            status: {$ref: '#/components/schemas/PoolStatus'}
    PoolStatus:
      type: object
      description: The first five fields count the pool's workers by state.
      additionalProperties: false
      required: [pending, launching, running, unreachable, stopping, done, revision, outdated, moving,
                 rollout_halted, failures, last_failure, owner, reasons, container, scalars, created_at,
                 ready, not_ready, last_failed_worker, timed_out, failed_claims, waits_for_room]
      properties:
        pending: {$ref: '#/components/schemas/Count'}
        launching: {$ref: '#/components/schemas/Count'}
        running: {$ref: '#/components/schemas/Count'}
        unreachable: {$ref: '#/components/schemas/Count'}
        stopping: {$ref: '#/components/schemas/Count'}
        done: {type: integer, minimum: 0, description: Workers that ended and are not replaced.}
        finished: {type: boolean, description: 'All of its workers are `done`, and are known to have ended cleanly.'}
        timed_out: {type: integer, minimum: 0, description: Those of `done` that met `pending_timeout`.}
        revision: {type: integer, minimum: 1, description: Rises with each new worker spec.}
        outdated: {type: integer, minimum: 0, description: Workers of an earlier revision.}
        moving: {type: integer, minimum: 0, description: Workers that are leaving for a drain or for maintenance.}
        waits_for_room: {$ref: '#/components/schemas/LackOfRoom'}
        rollout_halted: {type: boolean, description: A worker with the new spec failed.}
        failures: {type: integer, minimum: 0, description: Early ends in a row.}
        ready: {$ref: '#/components/schemas/Count', description: Running workers that are ready.}
        not_ready: {type: string, description: Why the oldest of the other running workers is not. Empty when all are.}
        last_failed_worker: {type: string, description: The worker that `last_failure` is about. It may be empty.}
        last_output:
          type: string
          description: >-
            The last telling lines of that worker's log and stderr. Only a GET by its owner or the operator gives it, once
            the agent has answered.
        last_output_problem: {type: string, description: Why `last_output` cannot be read.}
        last_failure: {type: string}
        owner: {type: string, description: 'A team, or the name of the token that made the pool.'}
        failed_claims: {type: integer, minimum: 0, description: Pre-emptions in a row whose room did not come.}
        claim:
          type: object
          description: The room that its waiting workers have been promised. Absent when there is none.
          additionalProperties: false
          required: [workers, agents, awaited, until]
          properties:
            workers: {type: integer, minimum: 1}
            agents: {type: array, items: {type: string}, description: Their ids.}
            awaited: {type: array, items: {type: string}, description: The workers whose end frees that room.}
            until: {$ref: '#/components/schemas/Time'}
        reasons: {$ref: '#/components/schemas/Reasons', description: Empty in the reply to a change.}
        container: {$ref: '#/components/schemas/ContainerSize'}
        scalars: {$ref: '#/components/schemas/Scalars', description: What each worker reserves.}
        created_at: {$ref: '#/components/schemas/Time'}
        waiting_since: {$ref: '#/components/schemas/Time'}
        backoff_until: {$ref: '#/components/schemas/Time'}
        lease_until: {$ref: '#/components/schemas/Time'}
        cleared:
          type: array
          description: Only in the reply to clearing the back-off. It is empty when there was nothing to clear.
          items: {type: string, enum: [backoff, rollout, avoided_agents, timed_out, claims]}
        retrying: {$ref: '#/components/schemas/Count', description: Only in that reply. The workers that now wait.}
    ContainerSize:
      type: object
      additionalProperties: false
      required: [cpus, memory, mem]
      properties:
        cpus: {$ref: '#/components/schemas/Amount'}
        memory: {$ref: '#/components/schemas/Size'}
        mem: {type: integer, description: The memory in MiB.}
    PoolPage:
      type: object
      additionalProperties: false
      required: [pools]
      properties:
        pools: {type: array, items: {$ref: '#/components/schemas/Pool'}}
        next: {$ref: '#/components/schemas/Next'}
    NewCount:
      type: object
      additionalProperties: false
      minProperties: 1
      maxProperties: 1
      properties:
        count: {type: integer, minimum: 0, maximum: 50000}
        owner: {$ref: '#/components/schemas/Owner'}
      examples: [{count: 4}]
    DeletedPool:
      type: object
      additionalProperties: false
      required: [id, deleted]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        deleted: {type: boolean, const: true}

    ApplicationSpec:
      type: object
      additionalProperties: false
      properties:
        id: {$ref: '#/components/schemas/Id', description: At most 80 characters. Generated when absent.}
        jar: {type: string, description: 'A URI for the fetcher, or a path on the agents. Absent for a session cluster.'}
        class: {type: string, description: The default is the one in the jar's manifest.}
        args: {type: array, maxItems: 1000, items: {type: [string, number, boolean]}}
        parallelism: {type: integer, minimum: 1, maximum: 32768, description: Flink's `parallelism.default`.}
        state_dir:
          type: string
          description: >-
            The application's own folder, on any file system that Flink can use and all agents see. A job without
            one needs `upgrade: stateless`.
        conf: {$ref: '#/components/schemas/FlinkConf', description: Flink keys. Their values are hidden from other owners.}
        jobmanager: {$ref: '#/components/schemas/Process'}
        taskmanager: {$ref: '#/components/schemas/Process'}
        upgrade:
          type: string
          enum: [savepoint, checkpoint, stateless]
          description: What a new version starts from. The default is `savepoint` with a `state_dir`.
        retries:
          type: integer
          minimum: 0
          maximum: 1000000
          description: >-
            Tries after a failure, in a row, before it is `failed`. By default a streaming job has no limit, and a
            batch job has 3.
        suspended: {type: boolean, default: false, description: A suspension keeps the state whatever `upgrade` says.}
        preemptible:
          type: boolean
          default: false
          description: It may borrow idle GPUs. To give them back it takes a savepoint, stops whole, and waits again.
        owner: {$ref: '#/components/schemas/Owner'}
        stable_after:
          {$ref: '#/components/schemas/Duration', default: 30s, description: A job that runs this long is stable.}
        upgrade_timeout:
          {$ref: '#/components/schemas/Duration', default: 5m, description: Then a new version is rolled back.}
        savepoints:
          type: object
          additionalProperties: false
          properties:
            interval: {$ref: '#/components/schemas/Duration'}
            keep: {type: integer, minimum: 1, maximum: 100, default: 3, description: Of those that nobody asked for.}
            format: {type: string, enum: [canonical, native], default: canonical}
        status: {type: object, description: 'Ignored, so that a reply can be edited and sent back.'}
    Process:
      type: object
      description: A pool's worker fields. Only a TaskManager has `slots`.
      additionalProperties: false
      properties:
        slots: {type: integer, minimum: 1, maximum: 100000}
        cpus: {$ref: '#/components/schemas/PoolSpec/properties/cpus'}
        gpus: {$ref: '#/components/schemas/PoolSpec/properties/gpus'}
        memory: {$ref: '#/components/schemas/PoolSpec/properties/memory'}
        disk: {$ref: '#/components/schemas/PoolSpec/properties/disk'}
        resources: {$ref: '#/components/schemas/PoolSpec/properties/resources'}
        flink: {$ref: '#/components/schemas/PoolSpec/properties/flink'}
        ports: {$ref: '#/components/schemas/PoolSpec/properties/ports'}
        placement: {$ref: '#/components/schemas/PoolSpec/properties/placement'}
        role: {$ref: '#/components/schemas/PoolSpec/properties/role'}
        priority: {$ref: '#/components/schemas/PoolSpec/properties/priority'}
        preemptible: {type: boolean, description: Only in requests. It makes the whole application preemptible.}
        env: {$ref: '#/components/schemas/PoolSpec/properties/env'}
        labels: {$ref: '#/components/schemas/PoolSpec/properties/labels'}
        user: {$ref: '#/components/schemas/PoolSpec/properties/user'}
        uris: {$ref: '#/components/schemas/PoolSpec/properties/uris'}
        files: {$ref: '#/components/schemas/PoolSpec/properties/files'}
        container: {$ref: '#/components/schemas/PoolSpec/properties/container'}
        health_check: {$ref: '#/components/schemas/PoolSpec/properties/health_check'}
        unreachable_grace: {$ref: '#/components/schemas/PoolSpec/properties/unreachable_grace'}
        kill_grace: {$ref: '#/components/schemas/PoolSpec/properties/kill_grace'}
    Application:
      description: A stored application, with its defaults filled in.
      allOf:
        - {$ref: '#/components/schemas/ApplicationSpec'}
        - type: object
          required: [id, conf, jobmanager, taskmanager, upgrade, suspended, status]
          properties:
            status: {$ref: '#/components/schemas/ApplicationStatus'}
    ApplicationStatus:
      type: object
      description: A text that does not apply is empty.
      additionalProperties: false
      required: [phase, message, job_id, rest_url, jobmanager, restored_from, rolled_back, version, stable, run,
                 failures, latest_state, savepoints, savepoint_error, taskmanager_pool, taskmanagers, owner, created_at,
                 health, activity, checkpoints, restarts, last_exception, parallelism, jobs, jar_changed, new_operators,
                 waits_for_room]
      properties:
        phase:
          type: string
          enum: [starting, running, upgrading, suspended, finished, failed]
          description: >-
            It is `running` only if Flink has said so within the last 10 s. A job that was stopped through Flink is
            `suspended`, although its spec is not.
        activity:
          type: string
          enum: ['', upgrading, rolling_back, suspending, restarting, moving, preempting, deleting]
          description: What the phase `upgrading` is about.
        health:
          type: string
          enum: [ok, degraded]
          description: It is `degraded` by failing or overdue checkpoints, by repeated restarts or by a long time down.
        message: {type: string, description: 'Why it is not running, why it is degraded, and why it was rolled back.'}
        checkpoints:
          type: object
          additionalProperties: false
          required: [completed, failed_in_a_row]
          properties:
            completed: {$ref: '#/components/schemas/Count', description: In this run.}
            failed_in_a_row: {$ref: '#/components/schemas/Count'}
            last_completed_at: {$ref: '#/components/schemas/Time'}
        restarts: {$ref: '#/components/schemas/Count', description: Flink's restarts of the job and the gateway's.}
        last_exception: {type: string, description: The cause of the last of those.}
        parallelism: {$ref: '#/components/schemas/Count', description: The largest that runs now.}
        jobs: {$ref: '#/components/schemas/Count', description: 'Flink jobs that have not ended, in a session cluster too.'}
        waits_for_room: {$ref: '#/components/schemas/LackOfRoom'}
        jar_changed: {type: boolean, description: The file under the jar's name is no longer the one that runs.}
        new_operators:
          type: array
          description: The names of the operators that found no state of theirs in what the job began from.
          items: {type: string}
        job_id: {type: string, description: Flink's id. Each run has another.}
        rest_url: {type: string, description: Flink's web UI and REST API. It is empty until Flink listens.}
        jobmanager: {type: string, description: A worker id.}
        restored_from: {type: string, description: 'The state that the last run began from, or `empty`.'}
        rolled_back: {type: boolean, description: 'The gateway undid the last change, and the spec is the earlier one.'}
        version: {type: integer, minimum: 1, description: Of the spec that is deployed.}
        stable: {type: boolean, description: 'That version has run for `stable_after`, and has a checkpoint of its own.'}
        run: {type: integer, minimum: 0, description: The N of the last `run-N` in `state_dir`.}
        failures: {type: integer, minimum: 0, description: 'Failures in a row, Flink''s restarts among them.'}
        latest_state: {type: string, description: The newest checkpoint or savepoint that the gateway has heard of.}
        savepoints: {type: array, description: Oldest first., items: {$ref: '#/components/schemas/Savepoint'}}
        savepoint_in_progress: {$ref: '#/components/schemas/Savepoint'}
        savepoint_error: {type: string, description: Why the last one failed.}
        taskmanager_pool: {type: string}
        taskmanagers:
          type: object
          description: Their number in each state that is not final, and how many are `ready`.
          additionalProperties: {$ref: '#/components/schemas/Count'}
        last_output: {$ref: '#/components/schemas/PoolStatus/properties/last_output'}
        last_output_problem: {$ref: '#/components/schemas/PoolStatus/properties/last_output_problem'}
        owner: {type: string, description: 'A team, or the name of the token that made it.'}
        preempted: {type: boolean, description: 'It had to give its room back, and its job has not run since.'}
        created_at: {$ref: '#/components/schemas/Time'}
        reported_at: {$ref: '#/components/schemas/Time', description: When its JobManager last reported.}
    Savepoint:
      type: object
      additionalProperties: false
      required: [number, cause, time]
      properties:
        number: {type: integer, minimum: 1}
        cause:
          type: string
          enum: [request, found, interval, upgrade, suspend, restart, move, preemption, rollback, delete, stop]
        time: {$ref: '#/components/schemas/Time'}
        path: {type: string, description: Absent while it is being taken.}
    ApplicationPage:
      type: object
      additionalProperties: false
      required: [applications]
      properties:
        applications: {type: array, items: {$ref: '#/components/schemas/Application'}}
        next: {type: string}
    ApplicationPatch:
      type: object
      additionalProperties: false
      minProperties: 1
      properties:
        parallelism: {type: integer, minimum: 1, maximum: 32768}
        suspended: {type: boolean}
        owner: {$ref: '#/components/schemas/Owner'}
    Restart:
      type: object
      additionalProperties: false
      properties:
        from: {type: string, description: 'The path of a checkpoint or savepoint, or `empty`.'}
    Rollback:
      type: object
      additionalProperties: false
      properties:
        version: {type: integer, minimum: 1, description: The default is the last good one.}
        from:
          type: string
          description: >-
            The path of a checkpoint or savepoint, `empty`, or `savepoint` for the one that this version was stopped
            with. The default is the present state.
      examples: [{version: 3, from: savepoint}]
    Versions:
      type: object
      additionalProperties: false
      required: [versions]
      properties:
        versions: {type: array, maxItems: 100, items: {$ref: '#/components/schemas/Version'}}
    Version:
      type: object
      description: A text that does not apply is empty.
      additionalProperties: false
      required: [version, created_at, actor, outcome, message, restored_from, savepoint, jar_digest, stable, changes, spec]
      properties:
        version: {type: integer, minimum: 1}
        created_at: {$ref: '#/components/schemas/Time'}
        actor: {type: string, description: The name of the caller that made it.}
        outcome:
          type: string
          enum: [pending, current, replaced, rolled_back, called_off, skipped, failed, finished]
        message: {type: string, description: Why it ended as it did.}
        restored_from: {type: string, description: 'The state that it began from, or `empty`.'}
        savepoint: {type: string, description: The one that it was stopped with.}
        jar_digest: {type: string, description: 'The SHA-256 of the jar that it ran, in hexadecimal.'}
        stable: {type: boolean, description: It has proved itself.}
        changes: {$ref: '#/components/schemas/Changes', description: From the version before it.}
        spec: {$ref: '#/components/schemas/ApplicationSpec'}
    Deletion:
      type: object
      additionalProperties: false
      required: [id, deleted]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        deleted: {type: boolean, description: False while its savepoint is still being taken.}
        savepoint: {type: string, description: The path of the one that it was stopped with.}
    JobReport:
      type: object
      description: >-
        The other members are between the gateway and the driver that it supplies. Each ignores those that it does
        not know.
      required: [status]
      properties:
        guards_rest: {type: boolean, description: Whether its REST port asks for `rest_token`.}
        protocol: {type: integer, description: 'It is 2, and absent for a driver of the first protocol.'}
        status:
          type: string
          enum: [asking, claiming, found, starting, running, stopped, finished, failed, cannot_start, state_lost, aborted]
    JobOrders:
      type: object
      description: The other members are between the gateway and the driver that it supplies.
      required: [action]
      properties:
        action: {type: string, enum: [wait, claim, look, run]}
        rest_token: {type: string, description: The present credential of the application's REST port.}

    Worker:
      type: object
      additionalProperties: false
      required: [ready, ip, owner,
                 id, pool, state, message, hostname, agent_id, revision, cpus, mem, gpus, moving, draining,
                 ports, created_at, changed_at]
      properties:
        ready:
          type: boolean
          description: >-
            It runs, its health check passes if it has one, and a TaskManager is registered with its JobManager.
            `message` says why a running worker is not.
        ip: {type: string, description: Of its agent. Empty until it is launched.}
        owner: {type: string, description: That of its pool.}
        preemptible: {type: boolean, description: Absent unless it was launched and its pool is preemptible.}
        reason:
          type: string
          description: Why it ended. Absent until then. Later releases may add values.
          enum: [completed, exited, unhealthy, out_of_memory, out_of_disk, launch_failed, launch_timeout,
                 pending_timeout, launch_lost, agent_lost, drained, killed, preempted, framework_removed, requested,
                 scaled_down, pool_deleted, lease_expired, replaced, moved, gang, application, restarted, unknown]
        changed: {$ref: '#/components/schemas/Changed'}
        replacement: {type: string, description: 'In the reply to a restart, the new worker, unless Flink asks for it.'}
        id: {type: string, description: Also the Mesos task id and the Flink resource id.}
        pool: {type: string, description: Empty for a killed orphan.}
        application: {type: string, description: The one that it works for. Absent for other workers.}
        state:
          type: string
          description: The last four are final.
          enum: [pending, launching, running, unreachable, stopping, finished, failed, stopped, lost]
        message: {type: string, description: 'Why it is in this state, such as its exit status.'}
        hostname: {type: string, description: Empty until launched.}
        agent_id: {type: string, description: Empty until launched.}
        revision: {type: integer, minimum: 0, description: The pool's revision at the launch.}
        cpus: {$ref: '#/components/schemas/Amount'}
        mem: {type: number, minimum: 0, description: 'In MiB. Like `cpus` and `gpus`, 0 until launched.'}
        gpus: {$ref: '#/components/schemas/Amount'}
        wants: {$ref: '#/components/schemas/Scalars', description: What it waits for. Absent unless it is pending.}
        rank: {type: integer, minimum: 0, description: In its gang. Absent for other workers.}
        moving: {type: boolean, description: It runs until its replacement is ready.}
        draining: {type: boolean, description: 'Its agent is drained, or its maintenance is near.'}
        ports:
          type: object
          description: By name. A port without one is `PORT0`, `PORT1`, ... by its position.
          additionalProperties: {type: integer, minimum: 1, maximum: 65535}
        created_at: {$ref: '#/components/schemas/Time'}
        launched_at: {$ref: '#/components/schemas/Time'}
        changed_at: {$ref: '#/components/schemas/Time'}
        maintenance: {$ref: '#/components/schemas/Window'}
        sandbox_url: {type: string, format: uri, description: The sandbox in Mesos's own pages.}
    WorkerPage:
      type: object
      additionalProperties: false
      required: [workers]
      properties:
        workers: {type: array, items: {$ref: '#/components/schemas/Worker'}}
        next: {$ref: '#/components/schemas/Next'}
    NewWorker:
      type: object
      additionalProperties: false
      properties:
        id: {$ref: '#/components/schemas/Id', description: Generated when absent.}
      examples: [{id: train-7f3a}]
    Logs:
      type: object
      additionalProperties: false
      required: [stdout, stderr]
      properties:
        stdout: {type: string}
        stderr: {type: string}
    LogPage:
      type: object
      additionalProperties: false
      required: [stream, text, offset, next, size, ended]
      properties:
        stream: {type: string, enum: [stdout, stderr, log]}
        text: {type: string, description: Bytes that are not UTF-8 read as U+FFFD.}
        offset: {$ref: '#/components/schemas/Count', description: Where the text begins in the file.}
        next: {$ref: '#/components/schemas/Count', description: Where it ends.}
        size: {$ref: '#/components/schemas/Count', description: Of the whole file.}
        ended: {type: boolean, description: 'The worker has ended, and nothing follows this page.'}
    OrphanPage:
      type: object
      additionalProperties: false
      required: [orphans]
      properties:
        orphans:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, agent_id, hostname, seen_at]
            properties:
              id: {type: string}
              agent_id: {type: string}
              hostname: {type: string, description: Empty until the agent is in the offer view.}
              scalars: {$ref: '#/components/schemas/Scalars', description: 'Its size, once the master has told it.'}
              seen_at: {$ref: '#/components/schemas/Time'}
        next: {$ref: '#/components/schemas/Next'}
    Adoption:
      type: object
      additionalProperties: false
      required: [pool]
      properties:
        pool: {$ref: '#/components/schemas/Id'}
      examples: [{pool: train}]

    Teams:
      type: object
      additionalProperties: false
      required: [teams, warnings]
      properties:
        teams:
          type: array
          items:
            type: object
            description: A limit that the team does not have is absent.
            additionalProperties: false
            required: [name, guaranteed_gpus, weight, used_gpus, borrowed_gpus, waiting_gpus]
            properties:
              name: {type: string}
              guaranteed_gpus: {$ref: '#/components/schemas/Count'}
              max_gpus: {$ref: '#/components/schemas/Count'}
              max_cpus: {$ref: '#/components/schemas/Amount'}
              max_memory: {type: string}
              used_cpus: {$ref: '#/components/schemas/Amount', description: What counts against `max_cpus`.}
              used_memory: {type: string, description: What counts against `max_memory`.}
              weight: {type: number, exclusiveMinimum: 0}
              max_priority: {type: integer}
              roles: {type: array, items: {type: string}}
              users: {type: array, items: {type: string}}
              host_paths: {type: array, items: {type: string}}
              files: {type: array, items: {type: string}}
              state_roots: {type: array, items: {type: string}, description: Hidden from other teams.}
              used_gpus: {$ref: '#/components/schemas/Amount', description: Of workers that are launched and have not ended.}
              borrowed_gpus: {$ref: '#/components/schemas/Amount', description: Those beyond the guarantee.}
              waiting_gpus: {$ref: '#/components/schemas/Amount', description: Of pending workers.}
        warnings: {type: array, items: {type: string}, description: Such as that the guarantees exceed the cluster.}
    Usage:
      type: object
      additionalProperties: false
      required: [since, until, usage]
      properties:
        since: {$ref: '#/components/schemas/Time'}
        until: {$ref: '#/components/schemas/Time'}
        usage:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [team, gpu_hours, cpu_hours, memory_gib_hours, gpu_hours_by_model]
            properties:
              team: {type: string, description: 'The owner, whether or not it is listed as a team.'}
              pool: {type: string, description: With `by=pool`.}
              gpu_hours: {$ref: '#/components/schemas/Amount'}
              cpu_hours: {$ref: '#/components/schemas/Amount'}
              memory_gib_hours: {$ref: '#/components/schemas/Amount'}
              gpu_hours_by_model:
                type: object
                description: The name is empty for agents that name no model.
                additionalProperties: {$ref: '#/components/schemas/Amount'}

    OfferView:
      type: object
      additionalProperties: false
      required: [agents, totals, cordons, drains]
      properties:
        agents: {type: array, items: {$ref: '#/components/schemas/Agent'}}
        totals: {$ref: '#/components/schemas/Totals'}
        cordons: {type: array, items: {type: string}, description: Every host name that is cordoned or drained.}
        drains: {type: array, items: {type: string}, description: Those that are drained.}
        next: {$ref: '#/components/schemas/Next'}
    Agent:
      type: object
      additionalProperties: false
      required: [agent_id, hostname, held, scalars, unreserved, reserved, ports, other_resources, free,
                 attributes, gpu_model, confirmed, cordoned, stranded, draining, avoided, gpus_seen]
      properties:
        agent_id: {type: string}
        hostname: {type: string}
        held: {type: boolean, description: Whether the gateway holds an offer of it now.}
        scalars: {$ref: '#/components/schemas/Scalars', description: 'The sum of the held offers, or else `free`.'}
        unreserved: {$ref: '#/components/schemas/Scalars', description: The unreserved part of `scalars`.}
        reserved:
          type: object
          description: The rest of `scalars`, by role.
          additionalProperties: {$ref: '#/components/schemas/Scalars'}
        ports:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [begin, end]
            properties:
              begin: {type: integer, minimum: 1}
              end: {type: integer, maximum: 65535, description: Inclusive.}
        other_resources:
          type: array
          description: What is not summed, such as sets, volumes and revocable resources.
          items:
            type: object
            additionalProperties: false
            required: [name, value, role]
            properties:
              name: {type: string}
              value: {type: string}
              role: {type: string, description: Empty when unreserved.}
        free: {$ref: '#/components/schemas/Scalars'}
        total: {$ref: '#/components/schemas/Scalars', description: Absent unless the master tells capacity.}
        attributes: {type: object, additionalProperties: {type: string}}
        gpu_model: {type: string}
        region: {type: string}
        zone: {type: string}
        confirmed: {type: boolean, description: 'If not, the row stays out of plans, and out of totals unless it is withdrawn.'}
        cordoned: {type: boolean}
        stranded: {type: boolean, description: 'It has free GPUs, but no waiting or running GPU spec fits.'}
        draining: {type: boolean, description: 'It is drained, or its maintenance is near or under way.'}
        drained_since: {$ref: '#/components/schemas/Time', description: Only during a drain.}
        gpus_seen: {$ref: '#/components/schemas/Amount', description: 'The most GPUs that it is known to have, also without `total`.'}
        maintenance: {$ref: '#/components/schemas/Window'}
        withdrawn: {type: string, enum: [deactivated, drained], description: Mesos does not offer it.}
        earmarked_for: {type: string, description: The pool that has waited too long.}
        avoided: {$ref: '#/components/schemas/Avoidances'}
        last_offer:
          type: object
          additionalProperties: false
          required: [age_seconds, fate, scalars]
          properties:
            age_seconds: {$ref: '#/components/schemas/Amount'}
            fate:
              type: string
              description: From `no_work` on, these are reasons to decline.
              enum: [held, accepted, rescinded, no_work, too_small, ruled_out, guaranteed, cordoned, maintenance,
                     held_too_long, quota, contested, shutting_down]
            scalars: {$ref: '#/components/schemas/Scalars'}
    Reservations:
      type: object
      additionalProperties: false
      required: [reservations]
      properties:
        reservations:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [pool, purpose, priority, agents, since, until]
            properties:
              pool: {$ref: '#/components/schemas/Id'}
              purpose:
                {type: string, enum: [patience, gang, starvation, upgrade, preemption], description: More may come.}
              priority: {type: integer}
              agents: {type: array, items: {type: string}, description: Their ids.}
              since: {$ref: '#/components/schemas/Time'}
              until: {$ref: '#/components/schemas/Time'}
    Avoidances:
      type: array
      description: Pools whose workers keep failing on the agent.
      items:
        type: object
        additionalProperties: false
        required: [pool, until]
        properties:
          pool: {type: string}
          until: {$ref: '#/components/schemas/Time'}
    Totals:
      type: object
      description: Sums over all agents that are confirmed or withdrawn.
      additionalProperties: false
      required: [basis, agents, agents_held, total, free, closed, held, stranded_gpus, gpus_by_model]
      properties:
        basis:
          type: string
          enum: [capacity, offered]
          description: With `offered`, the sums cover only what was offered to the gateway.
        agents: {$ref: '#/components/schemas/Count'}
        agents_held: {$ref: '#/components/schemas/Count'}
        total: {$ref: '#/components/schemas/Scalars'}
        free: {$ref: '#/components/schemas/Scalars', description: On the agents that take workers.}
        closed: {$ref: '#/components/schemas/Scalars', description: 'Unused on those that are cordoned, drained, withdrawn or at maintenance.'}
        held: {$ref: '#/components/schemas/Scalars'}
        stranded_gpus: {$ref: '#/components/schemas/Amount'}
        gpus_by_model:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [total, free, closed, stranded]
            properties:
              total: {$ref: '#/components/schemas/Amount'}
              free: {$ref: '#/components/schemas/Amount'}
              closed: {$ref: '#/components/schemas/Amount'}
              stranded: {$ref: '#/components/schemas/Amount'}
        refreshed_at: {$ref: '#/components/schemas/Time'}
    Cordon:
      type: object
      additionalProperties: false
      required: [hostname, cordoned, changed]
      properties:
        changed: {$ref: '#/components/schemas/Changed'}
        hostname: {type: string}
        cordoned: {type: boolean}
    Drain:
      type: object
      additionalProperties: false
      required: [hostname, draining, cordoned, empty, cannot_move, workers, doubts]
      properties:
        hostname: {type: string}
        draining: {type: boolean}
        cordoned: {type: boolean}
        since: {$ref: '#/components/schemas/Time'}
        changed: {$ref: '#/components/schemas/Changed'}
        empty: {type: boolean, description: No worker or orphan of this gateway is left there.}
        cannot_move: {$ref: '#/components/schemas/Count', description: How many of `workers` are blocked.}
        doubts: {$ref: '#/components/schemas/Doubts'}
        workers:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, pool, progress, message]
            properties:
              id: {type: string}
              pool: {type: string, description: Empty for an orphan.}
              application: {type: string}
              progress:
                type: string
                enum: [moving, waiting, stopping, blocked]
                description: One that is `blocked` does not leave as things are, and its message says why.
              message: {type: string}
    Targets:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [targets, labels]
        properties:
          targets: {type: array, items: {type: string}, examples: [['10.0.0.5:31002']]}
          labels:
            type: object
            description: '`pool`, `worker`, `hostname` and `__meta_offergate_port`, and any `owner` and `application`.'
            additionalProperties: {type: string}
    ClearedAvoidance:
      type: object
      additionalProperties: false
      required: [hostname, avoided, changed]
      properties:
        changed: {$ref: '#/components/schemas/Changed'}
        hostname: {type: string}
        avoided: {$ref: '#/components/schemas/Avoidances'}

    PoolOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/Pool'}
        - {$ref: '#/components/schemas/Preview'}
    ApplicationOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/Application'}
        - {$ref: '#/components/schemas/Preview'}
    DeletionOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/Deletion'}
        - {$ref: '#/components/schemas/Preview'}
    ClearedAvoidanceOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/ClearedAvoidance'}
        - {$ref: '#/components/schemas/Preview'}
    CordonOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/Cordon'}
        - {$ref: '#/components/schemas/Preview'}
    DeletedPoolOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/DeletedPool'}
        - {$ref: '#/components/schemas/Preview'}
    DrainOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/Drain'}
        - {$ref: '#/components/schemas/Preview'}
    StatusOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/Status'}
        - {$ref: '#/components/schemas/Preview'}
    WorkerOrPreview:
      oneOf:
        - {$ref: '#/components/schemas/Worker'}
        - {$ref: '#/components/schemas/Preview'}
    PoolsToPlan:
      description: One pool or several, oldest first. A pool without an id is named after its position.
      oneOf:
        - {$ref: '#/components/schemas/PoolSpec'}
        - {type: array, items: {$ref: '#/components/schemas/PoolSpec'}}
        - type: object
          additionalProperties: false
          required: [pools]
          properties:
            pools: {type: array, items: {$ref: '#/components/schemas/PoolSpec'}}
      examples:
        - [{id: big, gpus: 8, memory: 64g, command: {argv: [train]}}]
    Plan:
      type: object
      additionalProperties: false
      required: [placements, waiting, match_ms, doubts, refusals]
      properties:
        placements: {$ref: '#/components/schemas/Placements'}
        waiting: {$ref: '#/components/schemas/Waiting'}
        victims: {$ref: '#/components/schemas/Victims'}
        match_ms: {$ref: '#/components/schemas/Amount'}
        doubts: {$ref: '#/components/schemas/Doubts'}
        refusals:
          type: array
          description: The first 20 pools that could not be created, as for a limit. A taken id does not count.
          items:
            type: object
            additionalProperties: false
            required: [pool, message]
            properties:
              pool: {type: string}
              message: {type: string}
    Preview:
      type: object
      additionalProperties: false
      required: [id, action, changes, restarts, starts, stops, stopping, stopping_count, effect, waits, losses,
                 placements, waiting, victims, doubts]
      properties:
        id: {type: string}
        action: {type: string, enum: [create, update, none, restart, rollback, delete]}
        changes: {$ref: '#/components/schemas/Changes'}
        restarts: {$ref: '#/components/schemas/Count', description: Launched workers that are replaced.}
        starts: {$ref: '#/components/schemas/Count', description: Workers that are added.}
        stops: {$ref: '#/components/schemas/Count', description: Workers that are removed.}
        effect: {type: string, description: 'What would happen, in words.'}
        stopping:
          type: array
          description: The launched workers that would stop as the cluster is now, some of them only in their turn.
          maxItems: 1000
          items: {type: string}
        stopping_count: {$ref: '#/components/schemas/Count', description: 'How many they are, also beyond 1,000.'}
        waits:
          type: array
          description: What would run on as it is, and why.
          items: {type: string}
        losses:
          type: array
          description: What would be lost, so that the request is refused without `force`.
          items: {type: string}
        placements: {$ref: '#/components/schemas/Placements'}
        waiting: {$ref: '#/components/schemas/Waiting'}
        victims: {$ref: '#/components/schemas/Victims'}
        match_ms: {$ref: '#/components/schemas/Amount'}
        doubts: {$ref: '#/components/schemas/Doubts'}
    LackOfRoom:
      type: string
      description: Why its workers run on although a change or a move is due. It is empty while nothing waits.
    Changes:
      type: array
      description: Each field of the spec that differs. A secret value reads `(hidden)`.
      items:
        type: object
        additionalProperties: false
        required: [path]
        properties:
          path: {type: string, examples: [flink.slots]}
          from: {description: Absent for a new field.}
          to: {description: Absent for one that is removed.}
    Placements:
      type: array
      description: One for each worker.
      items:
        type: object
        additionalProperties: false
        required: [pool, agent_id, hostname, resources]
        properties:
          pool: {type: string}
          agent_id: {type: string}
          hostname: {type: string}
          resources:
            type: array
            description: Mesos `Resource` objects, as the launch would send them.
            items:
              type: object
              required: [name, type]
              properties:
                name: {type: string}
                type: {type: string, enum: [SCALAR, RANGES]}
              additionalProperties: true
    Waiting:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [pool, count, reasons]
        properties:
          pool: {type: string}
          count: {type: integer, minimum: 1}
          reasons: {$ref: '#/components/schemas/Reasons'}
    Victims:
      type: array
      description: The workers that would be pre-empted for those that wait. A plan without any lacks this.
      items:
        type: object
        additionalProperties: false
        required: [worker, owner, agent_id, hostname, for_pool]
        properties:
          worker: {type: string}
          owner: {type: string}
          agent_id: {type: string}
          hostname: {type: string}
          for_pool: {type: string}
    ResolvedSpec:
      type: object
      additionalProperties: false
      required: [container]
      properties:
        container:
          type: object
          description: What a worker reserves in Mesos, custom scalars too.
          required: [cpus, mem, disk, gpus, memory, ports]
          properties:
            cpus: {$ref: '#/components/schemas/Amount'}
            mem: {type: integer, description: In MiB.}
            disk: {type: integer, description: In MiB.}
            gpus: {$ref: '#/components/schemas/Count'}
            memory: {$ref: '#/components/schemas/Size'}
            ports: {type: integer, minimum: 0, description: How many.}
          additionalProperties: {$ref: '#/components/schemas/Amount'}
        process: {$ref: '#/components/schemas/ProcessSpec'}
    ProcessSpec:
      type: object
      description: A TaskManager's sizes, as Flink computes them. Absent for a command.
      additionalProperties: false
      required: [cpu, slots, extended, bytes, jvm_args, dynamic_configs]
      properties:
        cpu: {$ref: '#/components/schemas/Amount'}
        slots: {$ref: '#/components/schemas/Count'}
        extended: {type: object, description: External resources., additionalProperties: {$ref: '#/components/schemas/Amount'}}
        bytes:
          type: object
          additionalProperties: false
          required: [framework_heap, framework_off_heap, task_heap, task_off_heap, network, managed, metaspace,
                     overhead, total_flink, total_process]
          properties:
            framework_heap: {$ref: '#/components/schemas/Count'}
            framework_off_heap: {$ref: '#/components/schemas/Count'}
            task_heap: {$ref: '#/components/schemas/Count'}
            task_off_heap: {$ref: '#/components/schemas/Count'}
            network: {$ref: '#/components/schemas/Count'}
            managed: {$ref: '#/components/schemas/Count'}
            metaspace: {$ref: '#/components/schemas/Count'}
            overhead: {$ref: '#/components/schemas/Count'}
            total_flink: {$ref: '#/components/schemas/Count'}
            total_process: {$ref: '#/components/schemas/Count'}
        jvm_args:
          type: string
          examples: ['-Xmx536870902 -Xms536870902 -XX:MaxDirectMemorySize=268435458 -XX:MaxMetaspaceSize=268435456']
        dynamic_configs: {type: object, description: The `-D` options., additionalProperties: {type: string}}
    ContainerSizes:
      type: object
      additionalProperties: false
      required: [sizes, match_cpus]
      properties:
        match_cpus: {type: boolean}
        sizes:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [cpus, memory, mem, specs]
            properties:
              cpus: {$ref: '#/components/schemas/Amount'}
              memory: {$ref: '#/components/schemas/Size'}
              mem: {type: integer, description: The memory in MiB.}
              specs:
                type: array
                description: What pools asked for before rounding.
                minItems: 1
                items:
                  type: object
                  additionalProperties: false
                  required: [cpus, memory, pools]
                  properties:
                    cpus: {$ref: '#/components/schemas/Amount'}
                    memory: {$ref: '#/components/schemas/Size'}
                    slots: {$ref: '#/components/schemas/Count'}
                    worker: {$ref: '#/components/schemas/WorkerResourceSpec'}
                    pools: {type: array, minItems: 1, items: {$ref: '#/components/schemas/Id'}}

    Status:
      type: object
      additionalProperties: false
      description: Among gateways that share a database, one that has no leader to ask gives only the required fields.
      required: [version, leader, storage, ready, problem, roles, caller]
      dependentRequired: {master: [framework_id, pools, workers, orphans, gpus_in_use]}
      properties:
        leader: {type: boolean, description: False when the gateway that was asked is a standby.}
        version: {type: string}
        framework_id: {type: string, description: Empty before the first subscription.}
        master:
          type: object
          additionalProperties: false
          required: [address, url, version, state, since, connected, built_in]
          properties:
            address: {type: string, description: 'The setting, without credentials.'}
            url: {type: string, description: The leader at the last subscription.}
            version: {type: string}
            state:
              type: string
              enum: [connecting, subscribed, removed, superseded]
              description: The last two stay until `POST /v1/framework/register`.
            since: {$ref: '#/components/schemas/Time'}
            connected: {type: boolean}
            built_in: {type: boolean, description: Whether it runs in the gateway's process.}
        storage:
          type: object
          description: While changes cannot be stored, the gateway leaves the master too.
          additionalProperties: false
          required: [writable, problem]
          properties:
            writable: {type: boolean}
            problem: {type: string}
        stale:
          type: object
          description: Only while what the gateway knows may be out of date.
          additionalProperties: false
          required: [source, age_seconds]
          properties:
            source: {type: string, enum: [master, storage], description: What is away.}
            age_seconds: {type: integer, minimum: 0, description: 'Since the master was last heard, or else since the gateway began to lead.'}
        ready: {type: boolean}
        problem: {type: string, description: Why the gateway is not ready. Empty when it is.}
        roles: {type: array, minItems: 1, items: {type: string}}
        pools: {$ref: '#/components/schemas/Count'}
        workers:
          type: object
          additionalProperties: false
          required: [pending, launching, running, unreachable, stopping]
          properties:
            pending: {$ref: '#/components/schemas/Count'}
            launching: {$ref: '#/components/schemas/Count'}
            running: {$ref: '#/components/schemas/Count'}
            unreachable: {$ref: '#/components/schemas/Count'}
            stopping: {$ref: '#/components/schemas/Count'}
        orphans: {$ref: '#/components/schemas/Count'}
        gpus_in_use: {$ref: '#/components/schemas/Amount'}
        caller:
          type: object
          additionalProperties: false
          required: [name, scope]
          properties:
            name: {type: string, description: 'The token''s name, or the user that a proxy names. Else empty.'}
            scope: {type: string, enum: [read, team, write]}
            teams: {type: array, items: {type: string}, description: With the `team` scope. The first is the default.}
    Teardown:
      type: object
      additionalProperties: false
      required: [framework_id]
      properties:
        framework_id: {type: string, description: 'The id from `GET /v1/status`, as a confirmation.'}
    EventPage:
      type: object
      additionalProperties: false
      required: [events, last, truncated]
      properties:
        events: {type: array, items: {$ref: '#/components/schemas/Event'}}
        last: {type: integer, minimum: 0, description: The `after` to resume from.}
        next: {type: integer, description: Equal to `last`; present only when more events are there already.}
        truncated: {type: boolean, description: Events that followed `after` and pass the filter may no longer be kept.}
    Event:
      type: object
      description: A field that does not apply is empty.
      additionalProperties: false
      required: [id, time, type, pool, worker, message, actor]
      properties:
        id: {type: integer, minimum: 1, description: 'Rises by one, also across restarts.'}
        time: {$ref: '#/components/schemas/Time'}
        type:
          type: string
          enum: [pool.created, pool.replaced, pool.scaled, pool.deleted, pool.backoff_cleared, pool.rollout_halted,
                 worker.requested, worker.stop_requested, worker.restart_requested, agent.drain_started,
                 agent.drain_ended, worker.moving, worker.returned, worker.ready,
                 worker.unready, worker.pending,
                 worker.launching, worker.running, worker.unreachable, worker.stopping, worker.finished,
                 worker.failed, worker.stopped, worker.lost, agent.cordoned, agent.uncordoned, agent.avoided,
                 agent.avoidance_cleared, agent.earmarked, orphan.found, orphan.adopted, orphan.killed,
                 master.subscribed, master.lost, framework.registering, framework.teardown, framework.key_rotated,
                 application.created, application.replaced, application.patched, application.deleted,
                 application.restart_requested, application.savepoint_requested, application.deployed,
                 application.started, application.running, application.stable, application.restarting,
                 application.rolled_back, application.savepoint, application.savepoint_failed, application.moving,
                 application.suspended, application.resumed, application.finished, application.failed,
                 application.preempted, application.handed_over, pool.handed_over, pool.claimed, pool.claim_failed,
                 teams.overcommitted, application.job_restarted, application.degraded, application.recovered,
                 application.stopped, application.jar_changed, application.new_operators,
                 application.rollback_requested, application.deleting]
        pool: {type: string}
        worker: {type: string}
        message: {type: string}
        actor: {type: string, description: The name of the caller that asked for the change.}
      examples:
        - {id: 42, time: '2026-03-01T12:00:00.000Z', type: pool.scaled, pool: train, worker: '',
           message: from 2 to 4, actor: research}
    Health:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: {type: string, const: ok}
    Readiness:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: {type: string, const: ready}
