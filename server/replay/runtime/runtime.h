/* The native runtime: what its parts share. It is linked with the checked code, uninstrumented.
   The layout of `struct exchange` is also in exchange.rs. */
#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "native.h"
#include "primitives.h"

#define INTERNAL __attribute__((visibility("hidden")))
#define CALLER ((uintptr_t)__builtin_return_address(0))

enum kind { BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, CHOICE, LENGTH };

enum ending {
    CRASHED, RETURNED, QUIT, REFUSED, OUT_OF_STEPS, EXHAUSTED, WATCHED, FAILED_IN_SET_UP,
    /* The rest are failures of the checked code. */
    ASSERTION, MEMORY_FAULT, BAD_INDEX, NULL_POINTER, ZERO_DIVISOR, OVERFLOWED, BAD_SHIFT_COUNT, BAD_SHIFT_BASE,
    LEAK, UNSET_VALUE, HANG, DEAD_RESULT, NEXT_FIELD
};

enum mode {
    SEARCHING = 1,        /* Many runs share a process. Otherwise each has a fresh one. */
    LOGGING_COMPARES = 2,
    INSPECTING = 4,       /* Describe the ending in full, and wait there to have memory read. */
    MALLOC_MAY_FAIL = 8
};

enum {
    MOST_VALUES = 1 << 21, MOST_FRAMES = 64, MOST_GUESSED = 128, MOST_COMPARES = 2048,
    MOST_WORDS = 1024, MOST_BLOCKS = 4096, MAP_SIZE = 1 << 17, JOURNAL_BYTES = 1 << 20
};

struct value { uint64_t bits; uint32_t caller; uint16_t site, kind; };

/* A tape of `count` values follows. Past them, `seed` decides the draws, and 0 gives zeros. */
struct job { uint64_t count, seed; };

#include "steering.h"

struct exchange {
    uint64_t unit, job_count, mode, step_limit, word_count, watched_block, watched_visit, spare;

    uint64_t jobs_done, legal_runs, long_runs, work;
    /* The rest of the reply is about the last job done. */
    uint64_t ending, drawn, steps, novelty, focus, stub, error_number, place, line, column, operand;
    uint64_t visits, compare_count, block_count, frame_count, guessed_count, more_spare[4];
    struct { uint64_t address, base; } frames[MOST_FRAMES];
    uint64_t guessed[MOST_GUESSED];
    char text[16384 - 8 * (32 + 2 * MOST_FRAMES + MOST_GUESSED)];

    struct { uint64_t left, right, drawn, width; } compares[MOST_COMPARES];
    struct value words[MOST_WORDS];
    uint64_t blocks[MOST_BLOCKS];
    uint8_t seen_counts[MAP_SIZE], best_closeness[MAP_SIZE];
    struct value log[MOST_VALUES];
    struct value jobs[2 * MOST_VALUES];
    uint64_t journal_size;
    char journal[JOURNAL_BYTES];
    struct steering steering;
};

extern INTERNAL struct exchange *disprove_exchange;
extern INTERNAL uint32_t disprove_drawn;

/* Ends the run. `place` is an address in the checked code that tells one failure from another. */
INTERNAL __attribute__((noreturn)) void disprove_end(enum ending ending, uintptr_t place);
INTERNAL __attribute__((noreturn)) void disprove_end_with_process(enum ending ending, uintptr_t place);
INTERNAL void disprove_note_frames(void);
INTERNAL void disprove_start_draws(const struct job *job);
INTERNAL void disprove_start_registers(void);
INTERNAL void disprove_start_coverage(void);
INTERNAL void disprove_finish_coverage(void);
/* The last run's tape with a checksum put right, if it should run again. */
INTERNAL const struct job *disprove_mended_job(void);
INTERNAL void disprove_start_heap(void);
INTERNAL int disprove_heap_is_full(void);
INTERNAL void disprove_start_inventing(uint64_t seed);
INTERNAL uint64_t disprove_invent(enum kind kind, uint32_t stream, uint32_t most);
INTERNAL uint64_t disprove_convert(struct value value, enum kind kind);
INTERNAL uint64_t disprove_float_bits(double number, enum kind kind);
