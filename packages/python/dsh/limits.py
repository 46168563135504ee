"""The server's limits that the SDK has to keep to. docs/api.md lists them all."""

EVENT_BYTES_MAX = 4_000_000
REQUEST_EVENTS_MAX = 1000
NESTING_MAX = 200
PAGE_ITEMS_MAX = 1000
WAIT_SECONDS_MAX = 25
