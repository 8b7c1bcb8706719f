/* What the parts that look for leaks, unset values and hangs share. `struct examination` is a file of its own,
   whose layout is also in examination.rs. */

/* With the last, unset memory holds zeros, so that a known use of it hides nothing else. */
enum examined_kind { LEAKS = 1, UNSET_VALUES = 2, HANGS = 4, DEAD_LOCALS = 8, PAST_UNSET_VALUES = 16 };

/* The plain run records its path. Those with another fill must follow it. */
enum variant { PLAIN, ZEROS, HIGH_BYTES, UNSET_OBJECTS, DEAD_FRAMES, VARIANT_COUNT };

/* How a run parted from the plain one. */
enum parting { AT_BRANCH = 1, PAST_ITS_END, IN_RESULT };

enum { MOST_TRACED = 1 << 20, MOST_SOURCES = 1 << 16, MOST_CALLERS = 16 };

struct examination {
    /* The request. Sources of unset values are counted in each run, and those before `first_filled` stay plain. */
    uint64_t kinds, examines_every_run, variant, first_filled;

    uint64_t source_count, object_count, source, source_is_in_entry, parting, followed, trace_length;
    uint64_t repeats_state, leaked_bytes, leaked_in_teardown, caller_count, callers[MOST_CALLERS];
    uint64_t has_result, result, teardown_fails;
    /* The sources that the plain run handed to a stub or a callback, which may have set them. */
    uint8_t is_lent[MOST_SOURCES];
    /* The blocks of the plain run, or of one turn of a loop that hangs. */
    uint32_t trace[MOST_TRACED];
};

extern INTERNAL struct examination *disprove_examination;
/* The run is one that is examined: any outside a search, and some that a search makes again. */
extern INTERNAL int disprove_is_examined, disprove_is_rerun, disprove_is_in_entry, disprove_is_in_teardown;
/* Coverage calls `disprove_look` once this is used up. */
extern INTERNAL int64_t disprove_blocks_to_skip;
extern INTERNAL char *disprove_stack_base;

/* These two return whether coverage should leave the event out. */
INTERNAL int disprove_look(uintptr_t block, char *stack);
INTERNAL int disprove_look_at_compare(uint64_t left, uint64_t right);

INTERNAL void disprove_open_examination(void);
INTERNAL void disprove_start_examining(void);
INTERNAL void disprove_examine(const struct job *job);
INTERNAL void disprove_run_and_restore(const struct job *job);

INTERNAL void disprove_start_unset(enum variant variant, uint64_t first_filled);
INTERNAL void disprove_fill_block(void *start, size_t size, uintptr_t caller);
INTERNAL void disprove_note_lent(const void *pointer);

INTERNAL void disprove_start_leaks(void);
INTERNAL void disprove_own_block(void *block, void **frame);
INTERNAL uint64_t disprove_hash_heap(uint64_t hash);
INTERNAL uint64_t disprove_hash_bytes(uint64_t hash, const char *from, const char *to);
INTERNAL uint64_t disprove_heap_bytes(void);

INTERNAL void disprove_start_hangs(void);
/* Returns how many blocks may pass before it wants to see another. */
INTERNAL int64_t disprove_watch_loop(uintptr_t block, char *stack, uint64_t steps);
INTERNAL void disprove_watch_compare(uint64_t left, uint64_t right);
/* A block of the loop that the run is going round without a change, or 0. */
INTERNAL uintptr_t disprove_stuck_at(void);

/* The checked code's variables lie between these: see marker.c. */
extern char disprove_data_first[], disprove_data_last[], disprove_bss_first[], disprove_bss_last[];
#define SIZE_OF(section) ((uintptr_t)disprove_##section##_last - (uintptr_t)disprove_##section##_first)
