"""The sizes past which a request is refused, before any large allocation. docs/limits.md gives the reasons."""

FORMULA_LENGTH = 200_000
FORMULA_DEPTH = 100
TERMS = 10_000
FACTORS_IN_A_TERM = 8
LEVELS = 10_000
COLUMNS = 10_000
BASIS_COLUMNS = 200
BREAKS = 100
JOINT_BREAKS = 12
RUNNING_SUMS = 200_000_000
PARAMETERS = 200
