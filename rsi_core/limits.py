"""Hard limits on input. docs/reference/settings.md states them for users."""

MIB = 1024 * 1024

MAX_K = 8
MAX_ATTEMPTS = 3
MAX_TASK_CHARS = 100_000
MAX_SNAPSHOT_BYTES = 2048 * MIB
MAX_SNAPSHOT_FILES = 500_000
MAX_SUBMODULES = 1_000
MAX_SURFACE_BYTES = 64 * MIB
# The most that a harness takes as JSON, or with its hosts' files.
MAX_HARNESS_UPLOAD_BYTES = 2 * MAX_SURFACE_BYTES
# How far past its quota the harnesses that people send can take a team. Maintainers adopt and revert, so they get room
# that no member can use up.
MEMBER_GRACE_BYTES = MAX_HARNESS_UPLOAD_BYTES
MAINTAINER_GRACE_BYTES = 1024 * MIB
# A few links to folders can repeat each other until no worker could hold the result.
MAX_REPEATED_PATHS = 10_000
MAX_TRANSCRIPT_BYTES = 64 * MIB
MAX_SETTINGS_BYTES = 1 * MIB
# How many runs of a batch one request reviews or approves.
MAX_GATE_RUNS = 100
MAX_BATCH_ROWS = 5_000
MAX_LIST_BYTES = 16 * MIB
# Of one repository in a batch.
MAX_FINDINGS = 5_000
MAX_SUITE_BYTES = 4 * MIB
MAX_SUITE_TASKS = 500
MAX_KEPT_PARTS = 500
MAX_ROLLOUTS = 2_000
DEFAULT_ROLLOUTS = 100
SEARCH_ROLLOUTS = 600
MAX_EDITS_BYTES = 1 * MIB
MAX_HISTORY_BYTES = 128 * MIB
MAX_HISTORY_FILES = 50_000
# Of runs, of adoptions and of lessons, each.
MAX_HISTORY_RECORDS = 5_000
MAX_CAP = 1_000_000
MAX_REQUEST_BYTES = 8 * MIB
# A validator's message goes whole into the retry's mission, so every budget keeps room for one.
MAX_REFUSAL_CHARS = 1_200
