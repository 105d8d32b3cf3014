// build: -static
// mode: snapshot
// edges: vary
// NOLINTNEXTLINE(bugprone-suspicious-include): the same program, built another way
#include "tests/behaviours/programs/lock_held_over_first_read.c"
