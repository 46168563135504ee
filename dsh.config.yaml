# Read by `trajectory serve` and by the CDK stack. Every value here is the default, so any may be left out.
# docs/configuration.md explains each key.

# Changing a prefix moves nothing. Objects under the earlier prefix are still read.
storage:
  base_path: .dsh/sessions # key prefix of sessions' objects
  snapshots:
    enabled: true
    interval: 10 # events; a burst writes only its last snapshot
    max_snapshots: 5
  rotation:
    max_size_mb: 100 # past this much in DynamoDB, older records move to S3, in segments of at most this size
    # max_files: 1000 # past this many active sessions, the longest idle are archived
  archive:
    enabled: true
    path: .dsh/archive/ # on AWS, its objects of 128 KB or more move to Glacier Instant Retrieval
    after_days: 30

retention:
  minimum_days: 0 # `session clean` spares a session this long after its last append

auth:
  # API keys need no configuration.
  # oidc:
  #   - issuer: https://token.actions.githubusercontent.com
  #     audience: trajectory
  #     rules:
  #       - { claims: { repository: example/web }, role: agent, projects: [web] }
  #   - issuer: https://accounts.google.com
  #     client_id: CLIENT
  #     audience: CLIENT
  #     published_secret: SECRET # anyone who reaches the server can read it
  #     other_origins: [https://oauth2.googleapis.com]
  #     contact: platform@example.com
  #     rules:
  #       - { claims: { hd: example.com }, role: member }

redaction:
  enabled: true
  patterns: [] # such as { name: ticket, pattern: "TICKET-[0-9]{8}" }
  skip: [] # built-in kinds to leave unmasked

report:
  # reading_tools: [get_weather]
  writing_tools: [] # such as { tool: save_page, path_params: [path] }
  shell_tools: []

# Globs have *, **, ?, [a-z] and {a,b}. `path`, `tool` and `project` take one value or a list.
# `command` matches across lines, except in an `allow`, where `.` stops at a line break.
# For `tool`, Bash, exec_command, shell, shell_command and local_shell are one name.
# A relative `path` misses folders above the agent's own: with the agent inside .github, write /**/.github/**.
rules: [] # such as { name: no-force-push, match: { command: "git push .*--force" }, action: deny }

# Up to 20. On AWS, `env:NAME` stands for the parameter /trajectory/STACK/NAME. A parameter must be in the stack's
# region, under the default key aws/ssm, and a change to it takes effect within five minutes.
# The local server also takes an http URL on loopback.
webhooks: [] # such as { url: "env:SLACK_URL", format: slack, on: [approval.requested, rule.matched] }

trail:
  reads: false # also record who read which session

prices: # dollars for a million tokens; these override and add to the bundled table
  # house-model: { input: 2, cache_read: 0.5, cache_write: 2.5, cache_write_1h: 4, output: 10 }

ledger:
  seal_interval_minutes: 5 # an event is provable only after its seal
  lock:
    mode: governance # an IAM right can bypass it; not even the account's root user can bypass compliance
    days: 365

exports:
  keep_days: 7 # for files made for download, and Athena's results; scheduled exports do not expire
  scheduled:
    enabled: true
    interval_hours: 24
  athena:
    enabled: false # Athena answers to IAM, not to Trajectory's roles
    scan_cap_gb: 10

# The local server ignores this section.
aws:
  stack_name: Trajectory
  alarm_emails: []
  log_retention_days: 30
  throttle:
    requests_per_second: 2000
    burst: 1000
  api:
    memory_mb: 1024 # Lambda gives CPU in proportion
    # reserved_concurrency: 100 # a new account may have none to reserve
  worker_concurrency: 2 # raise it for faster exports, once the account's Lambda quota allows
  catalog_delay_seconds: 300 # shorter gives fresher lists and a higher bill
  # domain:
  #   name: trajectory.example.com
  #   certificate_arn: arn:aws:acm:... # in the stack's region; without it, one is issued through the zone
  #   hosted_zone_id: Z...
  #   default_endpoint: true
  # encryption_key_arn: arn:aws:kms:...
