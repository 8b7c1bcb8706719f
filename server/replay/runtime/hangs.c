/* Finds a loop whose every turn takes the same blocks and compares the same values, and draws nothing.
   Now and then a long run is watched, to see whether what it does next comes round again. */

enum {
    FIRST_WATCH = 8192, LONGEST_TURN = 1 << 16, FEWEST_TURNS = 4, IS_COMPARE = 1 << 30,
    /* In events. The C library has state that we cannot see, so even a loop that repeats ours must go on for a while. */
    SURE_OF_REPEAT = 1 << 20, LONG_IN_SEARCH = 1 << 20, LONG_IN_REPLAY = 40 << 20,
    /* A loop may compare only pointers, which are not traced. With this little memory it would have ended. */
    SMALL_MEMORY = 1 << 20
};

static uint32_t events[LONGEST_TURN];
static struct {
    int is_on, repeats_state;
    /* `turn` is the number of events in one, and 0 while no such number fits. */
    uint32_t longest_turn, turn, position, drawn;
    uint64_t count, turns, state;
    /* The lowest block of the outermost function that the turn runs in, and where in the turn it comes. */
    uintptr_t head;
    char *head_stack;
    uint32_t head_position;
} watch;

void disprove_start_hangs(void) { watch.is_on = 0; }

uint64_t disprove_hash_bytes(uint64_t hash, const char *from, const char *to) {
    for (; from < to; from++) hash = (hash ^ (uint8_t)*from) * 0x100000001b3u;
    return hash;
}

static uint64_t hash_state(const char *stack) {
    uint64_t hash = disprove_hash_bytes(1, stack, disprove_stack_base);
    if (disprove_exchange->mode & SEARCHING) return hash;
    hash = disprove_hash_bytes(hash, disprove_data_first, disprove_data_last);
    return disprove_hash_heap(disprove_hash_bytes(hash, disprove_bss_first, disprove_bss_last));
}

static void note_event(uint32_t event) {
    if (watch.turn && event != events[watch.position]) watch.turn = 0;
    if (!watch.turn && watch.count > 0 && watch.count < watch.longest_turn && event == events[0]) {
        watch.turn = watch.count;
        watch.position = watch.turns = watch.repeats_state = watch.state = 0;
        watch.head_stack = NULL;
    }
    if (watch.count < LONGEST_TURN) events[watch.count] = event;
    watch.count++;
    if (watch.turn && ++watch.position == watch.turn) watch.position = 0, watch.turns++;
    watch.is_on = (watch.turn || watch.count < watch.longest_turn) && watch.drawn == disprove_drawn;
}

uintptr_t disprove_stuck_at(void) {
    return watch.is_on && watch.turn && watch.turns >= FEWEST_TURNS && watch.count > watch.longest_turn ? watch.head : 0;
}

static __attribute__((noreturn)) void end_with_hang(void) {
    struct examination *examination = disprove_examination;
    examination->repeats_state = watch.repeats_state;
    examination->trace_length = 0;
    for (uint32_t at = 0; at < watch.turn; at++)
        if (!(events[at] & IS_COMPARE)) examination->trace[examination->trace_length++] = events[at];
    disprove_end(HANG, watch.head);
}

static void at_head(const char *stack) {
    int is_searching = disprove_exchange->mode & SEARCHING;
    /* At each power of two, so that a state which takes some turns to come round is seen too. */
    if (!watch.repeats_state && (watch.turns & (watch.turns - 1)) == 0) {
        uint64_t state = hash_state(stack);
        watch.repeats_state = state == watch.state;
        watch.state = state;
    }
    if (!disprove_stuck_at()) return;
    if (watch.repeats_state && (is_searching || watch.count > SURE_OF_REPEAT)) end_with_hang();
    uint64_t memory = disprove_heap_bytes() + (disprove_stack_base - stack) + SIZE_OF(data) + SIZE_OF(bss);
    if (watch.count > (is_searching ? LONG_IN_SEARCH : LONG_IN_REPLAY) && memory < SMALL_MEMORY) end_with_hang();
}

int64_t disprove_watch_loop(uintptr_t block, char *stack, uint64_t steps) {
    if (steps < FIRST_WATCH) return FIRST_WATCH - steps;
    if (!watch.is_on) {
        watch.count = watch.turn = 0;
        watch.longest_turn = steps / 4 < LONGEST_TURN ? steps / 4 : LONGEST_TURN;
        watch.drawn = disprove_drawn;
    }
    note_event(block);
    if (!watch.is_on) return 3 * steps;
    if (watch.turn && (stack > watch.head_stack || (stack == watch.head_stack && block < watch.head))) {
        watch.head = block;
        watch.head_stack = stack;
        watch.head_position = watch.position;
    }
    if (watch.turn && watch.turns > 1 && watch.position == watch.head_position) at_head(stack);
    return 0;
}

void disprove_watch_compare(uint64_t left, uint64_t right) {
    if (!watch.is_on) return;
    uint64_t mixed = (left * 0x9e3779b97f4a7c15u ^ right) * 0xbf58476d1ce4e5b9u;
    note_event(mixed >> 32 | IS_COMPARE);
    /* Only a block can end the watch, since only a block sets when the next begins. */
    if (!watch.is_on) watch.is_on = 1, watch.turn = 0, watch.longest_turn = 0;
}
