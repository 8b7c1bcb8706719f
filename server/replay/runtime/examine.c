/* Some faults show only when a run is watched closely, or made again with other bytes in its unset memory.
   Replay asks for each such variant by itself. A search makes them here, for new runs and for a sample of the rest. */

enum { SAMPLING_PERIOD = 64, PLAIN_RESULT = 0, NUMBER_RESULT, POINTER_RESULT };

struct examination *disprove_examination;
int disprove_is_examined, disprove_is_rerun;
int64_t disprove_blocks_to_skip = INT64_MAX;

extern __attribute__((weak)) int __asan_option_detect_stack_use_after_return;

/* An older sanitizer crashes in longjmp once that option has been on and is off again. */
#ifdef __clang__
enum { CAN_LEAVE_DEAD_FRAMES = __clang_major__ >= 13 };
#else
enum { CAN_LEAVE_DEAD_FRAMES = __GNUC__ >= 12 };
#endif

static enum variant this_variant;
static enum { NOT_TRACING, RECORDING, FOLLOWING } tracing;
static uint64_t blocks_seen, next_loop_look;
static const void *dead_local;
static uintptr_t dead_local_returned_at;

void disprove_open_examination(void) {
    int file = syscall(SYS_openat, AT_FDCWD, "examination", O_RDWR);
    disprove_examination = mmap64(NULL, sizeof(struct examination), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (disprove_examination == MAP_FAILED) __real__exit(1);
    syscall(SYS_close, file);
}

static void start_variant(enum variant variant, uint64_t first_filled) {
    struct examination *examination = disprove_examination;
    this_variant = variant;
    tracing = NOT_TRACING;
    if (disprove_is_examined && examination->kinds & UNSET_VALUES && variant != DEAD_FRAMES)
        tracing = variant == PLAIN ? RECORDING : FOLLOWING;
    if (tracing == RECORDING) examination->trace_length = examination->has_result = 0;
    examination->followed = 0;
    if (&__asan_option_detect_stack_use_after_return)
        __asan_option_detect_stack_use_after_return = variant == DEAD_FRAMES;
    disprove_start_unset(variant, first_filled);
}

void disprove_start_examining(void) {
    struct examination *examination = disprove_examination;
    int is_searching = disprove_exchange->mode & SEARCHING;
    disprove_is_examined = disprove_is_rerun || !is_searching;
    if (disprove_is_rerun) start_variant(this_variant, examination->first_filled);
    else start_variant(is_searching ? PLAIN : examination->variant % VARIANT_COUNT, examination->first_filled);
    disprove_start_leaks();
    disprove_start_hangs();
    dead_local = NULL;
    blocks_seen = 0;
    next_loop_look = examination->kinds & HANGS && !disprove_is_rerun ? disprove_watch_loop(0, NULL, 0) : INT64_MAX;
    disprove_blocks_to_skip = tracing || disprove_is_rerun ? 0 : (blocks_seen = next_loop_look);
}

static __attribute__((noreturn)) void part(enum parting how, uintptr_t place) {
    disprove_examination->parting = how;
    disprove_end(UNSET_VALUE, place);
}

static void follow(uint32_t block) {
    struct examination *examination = disprove_examination;
    uint64_t at = examination->followed;
    if (at >= MOST_TRACED) disprove_end(RETURNED, 0);
    if (at >= examination->trace_length) part(PAST_ITS_END, block);
    if (examination->trace[at] != block) part(AT_BRANCH, block ^ examination->trace[at]);
    examination->followed++;
}

int disprove_look(uintptr_t block, char *stack) {
    struct examination *examination = disprove_examination;
    if (tracing == FOLLOWING) follow(block);
    if (tracing == RECORDING && examination->trace_length < MOST_TRACED)
        examination->trace[examination->trace_length++] = block;
    if (++blocks_seen > next_loop_look) next_loop_look = blocks_seen + disprove_watch_loop(block, stack, blocks_seen);
    /* A rerun has no coverage, and so no other limit. Only its teardown can make it longer than the first run. */
    if (disprove_is_rerun && blocks_seen > 2 * disprove_exchange->steps + MOST_TRACED) disprove_end(EXHAUSTED, 0);
    disprove_blocks_to_skip = tracing || disprove_is_rerun ? 0 : next_loop_look - blocks_seen;
    blocks_seen += disprove_blocks_to_skip;
    return disprove_is_rerun;
}

int disprove_look_at_compare(uint64_t left, uint64_t right) {
    disprove_watch_compare(left, right);
    return disprove_is_rerun;
}

/* It also keeps gcc from returning NULL in place of a local's address. */
void *__disprove_returning(const volatile void *pointer, const void *frame) {
    if (__builtin_frame_address(0) < pointer && pointer < frame && pointer != dead_local) {
        dead_local = (const void *)pointer;
        dead_local_returned_at = CALLER;
    }
    return (void *)pointer;
}

void __disprove_result(const void *result, unsigned long size, int sort) {
    struct examination *examination = disprove_examination;
    uint64_t bits = 0;
    if (sort != PLAIN_RESULT) copy_unchecked((char *)&bits, result, size < sizeof bits ? size : sizeof bits);
    if (sort == POINTER_RESULT && dead_local && bits == (uintptr_t)dead_local) {
        examination->callers[0] = dead_local_returned_at;
        examination->caller_count = 1;
        disprove_end(DEAD_RESULT, dead_local_returned_at);
    }
    /* Addresses differ from run to run, so all that counts is whether it is an unset pointer. */
    if (sort == POINTER_RESULT) bits = bits == (uintptr_t)0xbebebebebebebebe;
    if (tracing == FOLLOWING && !examination->has_result) part(PAST_ITS_END, 0);
    if (tracing == FOLLOWING && bits != examination->result) part(IN_RESULT, 0);
    if (this_variant != PLAIN) disprove_end(RETURNED, 0);
    if (tracing == RECORDING) examination->has_result = 1, examination->result = bits;
    tracing = NOT_TRACING;
}

static int fails_as(const struct job *job, enum variant variant, uint64_t first_filled) {
    this_variant = variant;
    disprove_examination->first_filled = first_filled;
    disprove_run_and_restore(job);
    return disprove_exchange->ending >= ASSERTION;
}

static int some_variant_fails(const struct job *job) {
    struct examination *examination = disprove_examination;
    if (fails_as(job, PLAIN, 0)) return 1;
    uint64_t sources = examination->source_count, objects = examination->object_count;
    for (enum variant variant = ZEROS; examination->kinds & UNSET_VALUES && variant <= UNSET_OBJECTS; variant++) {
        if (!(variant == UNSET_OBJECTS ? objects : sources > objects) || !fails_as(job, variant, 0)) continue;
        /* A run that cannot even follow itself depends on something else, such as an address. */
        if (fails_as(job, variant, UINT64_MAX)) break;
        return fails_as(job, variant, 0);
    }
    return CAN_LEAVE_DEAD_FRAMES && fails_as(job, DEAD_FRAMES, 0);
}

void disprove_examine(const struct job *job) {
    static uint32_t runs;
    struct exchange *exchange = disprove_exchange;
    uint64_t ending = exchange->ending;
    if (!(disprove_examination->kinds & DEAD_LOCALS) || (ending != RETURNED && ending != QUIT)) return;
    if (!disprove_examination->examines_every_run && !exchange->novelty && ++runs % SAMPLING_PERIOD) return;
    disprove_is_rerun = 1;
    if (!some_variant_fails(job)) exchange->ending = ending;
    disprove_is_rerun = 0;
}
