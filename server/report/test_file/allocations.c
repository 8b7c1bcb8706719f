// FAILING_ALLOCATIONS lists which of the code's own allocations fail, counting from 0.
#undef malloc
#undef calloc
#undef realloc
#undef strdup
#undef strndup
void *malloc(__SIZE_TYPE__), *calloc(__SIZE_TYPE__, __SIZE_TYPE__), *realloc(void *, __SIZE_TYPE__);
char *strdup(const char *), *strndup(const char *, __SIZE_TYPE__);

static const long *disprove_failing;
static long disprove_allocations;

static int disprove_fails(void) {
    if (!disprove_failing || *disprove_failing != disprove_allocations++) return 0;
    disprove_failing++;
    return 1;
}

void *disprove_malloc(__SIZE_TYPE__ n) { return disprove_fails() ? 0 : malloc(n); }
void *disprove_calloc(__SIZE_TYPE__ n, __SIZE_TYPE__ each) { return disprove_fails() ? 0 : calloc(n, each); }
void *disprove_realloc(void *old, __SIZE_TYPE__ n) { return disprove_fails() ? 0 : realloc(old, n); }
char *disprove_strdup(const char *text) { return disprove_fails() ? 0 : strdup(text); }
char *disprove_strndup(const char *text, __SIZE_TYPE__ n) { return disprove_fails() ? 0 : strndup(text, n); }

#define FAILING_ALLOCATIONS(...) \
    static const long disprove_failures[] = {__VA_ARGS__, -1}; \
    disprove_failing = disprove_failures
