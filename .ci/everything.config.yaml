# Switches on every optional part of the stack, for cdk-nag and cfn-lint.
ledger:
  seal_interval_minutes: 1440
  lock: { mode: compliance }
exports:
  athena: { enabled: true }
aws:
  alarm_emails: [ops@example.com]
  api: { reserved_concurrency: 100 }
  domain:
    name: trajectory.example.com
    certificate_arn: arn:aws:acm:us-east-1:111111111111:certificate/00000000-0000-0000-0000-000000000000
    hosted_zone_id: Z0000000000000
