# Two pools for `offergate apply -f`: a service, and a job that runs once.
id: clock
count: 2
cpus: 0.1
memory: 64m
env:
  TZ: UTC
  PAUSE: 10
command:
  argv: [sh, -c, 'while date; do sleep "$PAUSE"; done']
---
id: greeting
restart: never
cpus: 0.1
memory: 64m
command:
  argv:
    - echo
    - hello
