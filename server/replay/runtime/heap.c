/* The checked code's allocations. They succeed, unless the tape says otherwise. */

enum { MOST_IN_SEARCH = 64 << 20, MOST_IN_REPLAY = 512 << 20, MOST_LEFT_OVER = 32 << 20, OVERHEAD = 64 };
enum { ALLOCATION_SITE = 0, BORROWED = 0xfffe };

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);
char *__real_strdup(const char *text);
char *__real_strndup(const char *text, size_t most);
__attribute__((weak)) void __asan_poison_memory_region(void *start, size_t size);
__attribute__((weak)) int __asan_address_is_poisoned(const volatile void *place);
__attribute__((weak)) int __sanitizer_get_ownership(const volatile void *block);
__attribute__((weak)) size_t __sanitizer_get_allocated_size(const volatile void *block);

static uint64_t in_this_run, in_earlier_runs;

void disprove_start_heap(void) {
    in_earlier_runs += in_this_run;
    in_this_run = 0;
}

/* Nothing frees what a run leaves behind. The process is replaced instead. */
int disprove_heap_is_full(void) { return in_earlier_runs + in_this_run > MOST_LEFT_OVER; }

uint64_t disprove_heap_bytes(void) { return in_this_run; }

static void count_bytes(uint64_t size) {
    uint64_t most = disprove_exchange->mode & SEARCHING ? MOST_IN_SEARCH : MOST_IN_REPLAY;
    if (size > most || in_this_run + size > most) disprove_end(EXHAUSTED, 0);
    in_this_run += size + OVERHEAD;
}

static int must_fail(uint64_t size) {
    if (!disprove_exchange) return 0;
    if (disprove_exchange->mode & MALLOC_MAY_FAIL && __disprove_bool(ALLOCATION_SITE)) {
        errno = ENOMEM;
        return 1;
    }
    count_bytes(size);
    return 0;
}

/* A failure that the tape did not ask for is the machine's, and no fault of the code. */
static void *granted(void *block) {
    if (!block) disprove_end(EXHAUSTED, 0);
    return block;
}

/* The sanitizer has no empty block of its own. */
static void *exactly(void *block, size_t size) {
    if (!size && __asan_poison_memory_region) __asan_poison_memory_region(block, 1);
    return block;
}

/* A block of the code's own, whose bytes from `set` on have no value. `frame` is that of the function that it called. */
static void *handed_out(char *block, size_t size, size_t set, void **frame) {
    exactly(granted(block), size);
    if (!disprove_exchange) return block;
    disprove_own_block(block, frame);
    if (set < size) disprove_fill_block(block + set, size - set, (uintptr_t)frame[1]);
    return block;
}

/* The empty asm keeps the call from becoming a jump, which would take the frame away. */
#define HANDED_OUT(block, size, set)                                           \
    ({                                                                         \
        void *own = handed_out(block, size, set, __builtin_frame_address(0));  \
        __asm__ volatile("");                                                  \
        own;                                                                   \
    })

void *__wrap_malloc(size_t size) { return must_fail(size) ? NULL : HANDED_OUT(__real_malloc(size), size, 0); }

void *__wrap_calloc(size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) total = SIZE_MAX;
    return must_fail(total) ? NULL : HANDED_OUT(__real_calloc(count, size), total, total);
}

void *__wrap_realloc(void *block, size_t size) {
    if (must_fail(size)) return NULL;
    if (block && !size) return __real_realloc(block, size);
    int asks_size = block && disprove_is_examined && __sanitizer_get_ownership && __sanitizer_get_ownership(block);
    size_t set = asks_size ? __sanitizer_get_allocated_size(block) : 0;
    return HANDED_OUT(__real_realloc(block, size), size, block && !asks_size ? size : set);
}

char *__wrap_strdup(const char *text) { return must_fail(0) ? NULL : HANDED_OUT(__real_strdup(text), 1, 1); }

char *__wrap_strndup(const char *text, size_t most) {
    return must_fail(0) ? NULL : HANDED_OUT(__real_strndup(text, most), 1, 1);
}

void *__disprove_block(unsigned long size) {
    count_bytes(size);
    return exactly(granted(__real_calloc(1, size ? size : 1)), size);
}

void *__disprove_unset_block(unsigned long size) { return __disprove_block(size); }

static void note_block(const void *block, uint64_t tag_plus_one) {
    struct exchange *exchange = disprove_exchange;
    if (exchange->guessed_count >= MOST_GUESSED) disprove_end(EXHAUSTED, 0);
    exchange->guessed[exchange->guessed_count++] = (uintptr_t)block | tag_plus_one << 48;
}

void *__disprove_guessed_block(unsigned long size) {
    void *block = __disprove_block(size);
    note_block(block, 0);
    return block;
}

/* A tag of no block only says that something happened, so once is enough. */
void __disprove_tag(const void *block, unsigned tag) {
    for (uint64_t at = 0; !block && at < disprove_exchange->guessed_count && at < MOST_GUESSED; at++)
        if (disprove_exchange->guessed[at] == (uint64_t)(tag + 1) << 48) return;
    note_block(block, tag + 1);
}

void __disprove_still_lives(const volatile void *object) {
    __disprove_assume(!object || !__asan_address_is_poisoned || !__asan_address_is_poisoned(object));
}

/* The harness keeps on the heap what a caller may keep anywhere. */
void __wrap_free(void *block) {
    struct exchange *exchange = disprove_exchange;
    for (uint64_t at = 0; exchange && at < exchange->guessed_count && at < MOST_GUESSED; at++) {
        if (exchange->guessed[at] != ((uintptr_t)block | (uint64_t)(BORROWED + 1) << 48)) continue;
        strcpy(exchange->text, "borrowed-free");
        disprove_end(MEMORY_FAULT, CALLER);
    }
    __real_free(block);
}
