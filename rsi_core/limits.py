"""Hard limits on input. docs/reference/settings.md states them for users."""

MIB = 1024 * 1024

MAX_K = 8
MAX_ATTEMPTS = 3
MAX_TASK_CHARS = 100_000
MAX_SNAPSHOT_BYTES = 2048 * MIB
MAX_SNAPSHOT_FILES = 500_000
MAX_SUBMODULES = 1_000
MAX_SURFACE_BYTES = 64 * MIB
# A few links to folders can repeat each other until no worker could hold the result.
MAX_REPEATED_PATHS = 10_000
MAX_TRANSCRIPT_BYTES = 64 * MIB
MAX_SETTINGS_BYTES = 1 * MIB
MAX_BATCH_ROWS = 5_000
MAX_LIST_BYTES = 16 * MIB
MAX_SUITE_BYTES = 4 * MIB
MAX_SUITE_TASKS = 500
MAX_ROLLOUTS = 2_000
MAX_EDITS_BYTES = 1 * MIB
MAX_HISTORY_BYTES = 128 * MIB
MAX_HISTORY_FILES = 50_000
# Of runs, of adoptions and of lessons, each.
MAX_HISTORY_RECORDS = 5_000
MAX_CAP = 1_000_000
MAX_REQUEST_BYTES = 8 * MIB
# A validator's message goes whole into the retry's mission, so every budget keeps room for one.
MAX_REFUSAL_CHARS = 1_200
