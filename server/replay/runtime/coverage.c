/* What the compiler's coverage calls tell the search: edges taken, and how close comparisons came. */

static uint16_t counts[MAP_SIZE];
static struct { uint32_t edge, drawn; } taken[MAP_SIZE];
static uint32_t taken_count, previous_block, novelty, focus;
static uint64_t steps_left;
static uintptr_t watched_block;
static int logging_compares;
static uint8_t compares_made[MAP_SIZE];

static uint32_t slot_of(uintptr_t address) { return (uint32_t)address * 2654435761u >> 15; }

void disprove_start_coverage(void) {
    struct exchange *exchange = disprove_exchange;
    steps_left = exchange->step_limit;
    watched_block = exchange->watched_block;
    logging_compares = exchange->mode & LOGGING_COMPARES;
    exchange->visits = exchange->compare_count = exchange->block_count = 0;
    exchange->steering.feature_count = exchange->steering.text_count = 0;
    previous_block = novelty = focus = 0;
    start_ties();
}

static void note_feature(enum feature kind, uint32_t slot) {
    struct steering *steering = &disprove_exchange->steering;
    if (steering->feature_count < MOST_FEATURES)
        steering->features[steering->feature_count++] = kind << FEATURE_SHIFT | slot;
    novelty += kind == NEW_EDGE ? 16 : 1;
}

/* Two grades for each halving of a run's cost. One that did not end by itself gets none. */
static uint8_t cheapness_of_run(void) {
    struct exchange *exchange = disprove_exchange;
    uint64_t cost = exchange->step_limit - steps_left + disprove_drawn + 64;
    uint32_t size = 63 - __builtin_clzll(cost);
    int has_ended = exchange->ending == RETURNED || exchange->ending == QUIT;
    return exchange->steering.rewards_cheaper && has_ended ? 255 - 2 * size - (cost >> (size - 1) & 1) : 0;
}

/* Counts up to 4 each have a bit, and larger ones share by size. */
static uint8_t bit_of(uint32_t count) {
    return count <= 4 ? 1 << (count - 1) : count < 9 ? 16 : count < 20 ? 32 : count < 128 ? 64 : 128;
}

void disprove_finish_coverage(void) {
    struct exchange *exchange = disprove_exchange;
    uint8_t cheapness = cheapness_of_run();
    while (taken_count) {
        uint32_t edge = taken[--taken_count].edge;
        uint8_t bit = bit_of(counts[edge]), seen = exchange->seen_counts[edge];
        counts[edge] = 0;
        if (cheapness > exchange->steering.cheapness[edge]) {
            exchange->steering.cheapness[edge] = cheapness;
            if (seen) note_feature(CHEAPER_EDGE, edge);
        }
        if (seen & bit) continue;
        exchange->seen_counts[edge] |= bit;
        note_feature(seen ? NEW_COUNT : NEW_EDGE, edge);
        uint32_t drawn = seen ? disprove_drawn : taken[taken_count].drawn;
        if (drawn > focus) focus = drawn;
    }
    exchange->novelty = novelty;
    exchange->focus = focus;
    exchange->steps = exchange->step_limit - steps_left;
}

static __attribute__((noinline)) void take_first(uint32_t edge, uintptr_t block) {
    struct exchange *exchange = disprove_exchange;
    taken[taken_count].edge = edge;
    taken[taken_count++].drawn = disprove_drawn;
    if (exchange->mode & INSPECTING && exchange->block_count < MOST_BLOCKS)
        exchange->blocks[exchange->block_count++] = block;
}

void __sanitizer_cov_trace_pc(void) {
    uintptr_t block = CALLER;
    if (!disprove_exchange) return;
    if (--disprove_blocks_to_skip < 0 && disprove_look(block, __builtin_dwarf_cfa())) return;
    uint32_t slot = slot_of(block), edge = slot ^ previous_block;
    previous_block = slot >> 1;
    disprove_exchange->steering.reached[block / 4 % BLOCK_MAP_SIZE] = 1;
    if (!counts[edge]) take_first(edge, block);
    counts[edge] += counts[edge] < 0xffff;
    if (block == watched_block && ++disprove_exchange->visits == disprove_exchange->watched_visit)
        disprove_end(WATCHED, block);
    if (!--steps_left) disprove_end(OUT_OF_STEPS, block);
}

/* Keeps the latest comparisons of each place, since the last ones decided how the run ended. */
static __attribute__((noinline)) void log_compare(uint32_t slot, uint64_t left, uint64_t right, uint32_t width) {
    static uint16_t entry_of[MAP_SIZE];
    static uint32_t slot_in[MOST_COMPARES];
    struct exchange *exchange = disprove_exchange;
    uint32_t turn = compares_made[slot]++ & (exchange->steering.compares_per_place - 1) & 3;
    uint32_t key = (slot + turn * 40503) % MAP_SIZE, entry = entry_of[key];
    if (entry >= exchange->compare_count || slot_in[entry] != key) {
        entry = entry_of[key] = exchange->compare_count++ % MOST_COMPARES;
        slot_in[entry] = key;
    }
    if (left == right || exchange->best_closeness[slot] == 255) width |= WAS_EVER_EQUAL;
    exchange->compares[entry].left = left;
    exchange->compares[entry].right = right;
    exchange->compares[entry].drawn = disprove_drawn;
    exchange->compares[entry].width = (uint64_t)slot << 32 | width;
}

static inline void note_closeness(uint32_t slot, uint32_t closeness) {
    if (closeness <= disprove_exchange->best_closeness[slot]) return;
    disprove_exchange->best_closeness[slot] = closeness;
    note_feature(CLOSER, slot);
    focus = disprove_drawn;
}

static inline __attribute__((always_inline)) void compare(uintptr_t place, uint64_t left, uint64_t right,
                                                          uint64_t distance, uint32_t width) {
    uint32_t slot = slot_of(place);
    /* Four grades for each doubling, so that small steps toward equality count. */
    uint32_t size = 63 - __builtin_clzll(distance | 1);
    uint32_t closeness = 255 - (distance < 4 ? distance : 4 * (size - 1) + (distance >> (size - 2) & 3));
    if (!disprove_exchange) return;
    if (disprove_blocks_to_skip <= 0 && disprove_look_at_compare(left, right)) return;
    if (logging_compares) log_compare(slot, left, right, width);
    if (width && !(width & HAS_CONSTANT) && may_be_tie(slot) && distance)
        note_broken_tie(slot, &(uint64_t){left}, &(uint64_t){right}, width / 8, 1);
    note_closeness(slot, closeness);
}

#define COMPARISONS(bytes, type)                                                \
    void __sanitizer_cov_trace_cmp##bytes(type left, type right) {              \
        type up = left - right, down = right - left;                            \
        compare(CALLER, left, right, up < down ? up : down, 8 * bytes);         \
    }                                                                           \
    void __sanitizer_cov_trace_const_cmp##bytes(type left, type right) {        \
        type up = left - right, down = right - left;                            \
        compare(CALLER, left, right, up < down ? up : down, 8 * bytes | HAS_CONSTANT); \
    }

COMPARISONS(1, uint8_t)
COMPARISONS(2, uint16_t)
COMPARISONS(4, uint32_t)
COMPARISONS(8, uint64_t)

/* A width of 0 marks doubles. */
static void compare_floats(uintptr_t place, double left, double right) {
    double gap = (left > right ? left - right : right - left) * 1e9;
    compare(place, disprove_float_bits(left, F64), disprove_float_bits(right, F64),
            gap < 9e18 ? (uint64_t)(int64_t)gap : UINT64_MAX, 0);
}

void __sanitizer_cov_trace_cmpf(float left, float right) { compare_floats(CALLER, left, right); }

void __sanitizer_cov_trace_cmpd(double left, double right) { compare_floats(CALLER, left, right); }

/* `cases` holds their number, their width in bits, and then each of them. */
void __sanitizer_cov_trace_switch(uint64_t value, const uint64_t *cases) {
    for (uint32_t index = 0; logging_compares && index < cases[0] && index < 64; index++) {
        uint32_t slot = slot_of(CALLER + (index << 22));
        log_compare(slot, cases[2 + index], value, cases[1] | HAS_CONSTANT);
        if (cases[2 + index] == value) disprove_exchange->best_closeness[slot] = 255;
    }
}
