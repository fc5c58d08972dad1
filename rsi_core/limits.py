"""Hard limits on input. docs/settings.md states them for users."""

MIB = 1024 * 1024

OLDEST_PI = (1, 10)
MAX_K = 8
MAX_ATTEMPTS = 3
MAX_TASK_CHARS = 100_000
MAX_SNAPSHOT_BYTES = 2048 * MIB
MAX_SNAPSHOT_FILES = 500_000
MAX_SURFACE_BYTES = 64 * MIB
MAX_TRANSCRIPT_BYTES = 64 * MIB
MAX_SETTINGS_BYTES = 1 * MIB
MAX_BATCH_ROWS = 5_000
MAX_LIST_BYTES = 16 * MIB
MAX_CAP = 1_000_000
MAX_REQUEST_BYTES = 8 * MIB
# A validator's message goes whole into the retry's mission, so every budget keeps room for one.
MAX_REFUSAL_CHARS = 1_200
