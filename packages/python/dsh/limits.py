"""Every bound of the SDK."""

_MIB = 1024 * 1024

# The server's own.
EVENT_BYTES_MAX = 4_000_000
NESTING_MAX = 200
PAGE_ITEMS_MAX = 1000
WAIT_SECONDS_MAX = 25

# Longer than the gateway's 30 seconds, so that its own answer arrives first.
REQUEST_SECONDS_DEFAULT = 40.0
RETRIES_DEFAULT = 4
BACKOFF_FIRST_SECONDS = 0.1
BACKOFF_SECONDS_MAX = 10.0
RETRY_AFTER_SECONDS_MAX = 60.0
REDIRECTS_MAX = 5
GZIP_BYTES_MIN = 1024
DOWNLOAD_PIECE_BYTES = 64 * 1024
# The server waits whole seconds, so the last fraction of a wait is polled.
POLL_SECONDS = 0.1
# How long after its deadline a wait still listens for an answer that is on its way.
WAIT_GRACE_SECONDS = 2.0

# Python refuses to convert integers of more than 4,300 digits.
INT_DIGITS_MAX = 4000

BATCH_EVENTS_MAX = 1000
BATCH_BYTES_MAX = 2 * _MIB
LINGER_SECONDS_DEFAULT = 0.1
MEMORY_BYTES_DEFAULT = 64 * _MIB
FLUSH_SECONDS_DEFAULT = 30.0
EXIT_SECONDS_DEFAULT = 5.0

# A character of JSON text takes at most four bytes, escaped again or not.
PART_CHARS_MAX = 750_000
CUT_CHARS_STEPS = (65_536, 4096, 256)
CUT_DATA_BYTES_MAX = 1_000_000
