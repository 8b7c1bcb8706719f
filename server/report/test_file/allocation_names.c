// The code's own allocations go through FAILING_ALLOCATIONS, below.
#define malloc disprove_malloc
#define calloc disprove_calloc
#define realloc disprove_realloc
#define strdup disprove_strdup
#define strndup disprove_strndup
