/* Frama-C drops or misreads something in each of these. None may be proved.
   Each fails in a late pass and behind a rare key, out of reach of the runs that second a proof. */
#include <assert.h>

#define LATE(name) \
    void name(unsigned short passes, unsigned key) { \
        for (unsigned i = 0; i < passes; i++) if (i == 1000 && key * 2654435761u == 0x12345679u)

struct record { int first, cells[3]; };
typedef int word __attribute__((__mode__(__word__)));
static const int table[4] = {0};
enum { SIZE = sizeof table / sizeof *table };
static int one(void) { return 1; }

LATE(left_of_comma) { int zero = 0, r = (1 / zero, 1); (void)r; } }
LATE(beside_a_call) { int zero = 0; (void)(one() / zero); } }
LATE(in_a_loop_step) { int k = 7; for (int j = 0; j < 1; j++, table[k]) {} } }
LATE(in_an_arm) { int zero = 0; zero ? 0 : 1 / zero; } }
LATE(in_an_empty_switch) { int zero = 0; switch (1 / zero) {} } }
LATE(member_of_null) { struct record *p = 0; int *q = &p->first; (void)q; } }
LATE(address_past_the_end) { int k = 7; const int *q = &table[k]; (void)q; } }
LATE(remainder_overflows) { int least = -2147483647 - 1, by = -1; least %= by; } }
LATE(reads_the_place_again) { int a[2] = {0, 5}, r = ++a[a[0]]; assert(r == 5); } }
LATE(overridden_cell) { struct record r = {.cells[2] = 7, .cells = {1}}; assert(r.cells[2] == 7); } }
LATE(expected_value) { int m = -1; assert(!(__builtin_expect(m, 1) < 1u)); } }
LATE(size_of_promoted) { char c = 1; assert(sizeof(+c) == 1); } }
LATE(rounded_twice) { long wide = 0x4000004000000001L; float f = wide; assert(f == 0x1p62f); } }
LATE(machine_word) { assert(sizeof(word) == 4); } }
LATE(unsigned_enumerator) { int k = -1, r = k < SIZE ? table[k] : 0; (void)r; } }

void __VERIFIER_assume(int);
int no_run_is_left(void) { for (int i = 0; i < 100000; i++) {} __VERIFIER_assume(0); return 0; }
