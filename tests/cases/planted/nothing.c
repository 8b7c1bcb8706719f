/* With fault 1, each hands the library NULL with a count of 0. */
#include "planted.h"

/* As gcc's built-in has it. */
size_t fwrite(const void *, size_t, size_t, FILE *) __attribute__((nonnull));

static char room[1];
static int compare(const void *one, const void *other) { return 0; }

#define CASE(name, call) \
    long name(void) { char *it = ON(1) ? NULL : room; size_t none = 0; return call; } \
    RUN(name, 1, name())

CASE(to_qsort, (qsort(it, none, 1, compare), 0))
CASE(to_fwrite, fwrite(it, 1, none, stdout))
CASE(to_memchr, !memchr(it, 1, none))
CASE(to_memcmp, memcmp(it, "a", none))
CASE(to_strncmp, strncmp(it, "a", none))
