# Switches on every optional part of the stack, for cdk-nag and cfn-lint.
ledger:
  seal_interval_minutes: 1440
  lock: { mode: compliance }
exports:
  athena: { enabled: true }
aws:
  alarm_emails: [ops@example.com]
  encryption_key_arn: arn:aws:kms:us-east-1:111111111111:key/00000000-0000-0000-0000-000000000000
  api: { reserved_concurrency: 100 }
  domain:
    name: trajectory.example.com
    default_endpoint: false
    hosted_zone_id: Z0000000000000
