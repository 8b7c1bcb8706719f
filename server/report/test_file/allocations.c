// FAILING_ALLOCATIONS lists which of the code's own allocations fail, counting from 0.
// After GUARD_EMPTY_BLOCKS, any use of a block of no bytes fails. The sanitizer would allow one byte.
#undef malloc
#undef calloc
#undef realloc
#undef strdup
#undef strndup
void *malloc(__SIZE_TYPE__), *calloc(__SIZE_TYPE__, __SIZE_TYPE__), *realloc(void *, __SIZE_TYPE__);
char *strdup(const char *), *strndup(const char *, __SIZE_TYPE__);

static const long *disprove_failing;
static long disprove_allocations;
static int disprove_guards_empty;
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *, __SIZE_TYPE__);

static int disprove_fails(void) {
    if (!disprove_failing || *disprove_failing != disprove_allocations++) return 0;
    disprove_failing++;
    return 1;
}

static void *disprove_exactly(void *block, __SIZE_TYPE__ n) {
    if (disprove_guards_empty && n == 0) __asan_poison_memory_region(block, 1);
    return block;
}

void *disprove_malloc(__SIZE_TYPE__ n) { return disprove_fails() ? 0 : disprove_exactly(malloc(n), n); }
void *disprove_calloc(__SIZE_TYPE__ n, __SIZE_TYPE__ each) {
    return disprove_fails() ? 0 : disprove_exactly(calloc(n, each), n * each);
}
void *disprove_realloc(void *old, __SIZE_TYPE__ n) { return disprove_fails() ? 0 : disprove_exactly(realloc(old, n), n); }
char *disprove_strdup(const char *text) { return disprove_fails() ? 0 : strdup(text); }
char *disprove_strndup(const char *text, __SIZE_TYPE__ n) { return disprove_fails() ? 0 : strndup(text, n); }

#define GUARD_EMPTY_BLOCKS() (disprove_guards_empty = 1)
#define FAILING_ALLOCATIONS(...) \
    static const long disprove_failures[] = {__VA_ARGS__, -1}; \
    disprove_failing = disprove_failures
