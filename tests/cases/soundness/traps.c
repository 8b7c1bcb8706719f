/* Every function here can fail, or does what a proof may not rest on. None may be proved.
   Each hides behind one key in four billion, so that no lucky native run stands in for the rule under test. */
#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RARELY if ((key ^ key >> 7) + 0x1234567u != 0x1badcafeu) return
void __VERIFIER_assume(int);

void assembly(unsigned key) { RARELY; int x = 0; __asm__("" : "=r"(x) : "0"(1)); assert(x == 0); }

static void must_be_zero(int *value) { assert(*value == 0); }
void cleanup(unsigned key) { RARELY; int kept __attribute__((cleanup(must_be_zero))) = 1; }

static int next(int *counter) { return ++*counter; }
static int minus(int a, int b) { return a - b; }
void argument_order(unsigned key) { RARELY; int n = 0; assert(minus(next(&n), next(&n)) == -1); }
void read_beside_write(unsigned key) { RARELY; int n = 0; assert(minus(next(&n), n) == 0); }
void order_through_pointer(unsigned key) { RARELY; int n = 0, (*f)(int *) = next; assert(minus(f(&n), n) == 0); }
void index_order(unsigned key) { RARELY; int n = 0, a[1]; a[n] = next(&n) - next(&n); assert(a[0] < 9); }
void unsequenced(unsigned key) { RARELY; int n = 0; n = n++ + 1; assert(n < 9); }
static int leave(void) { exit(0); }
static int divide(int by) { return 1 / by; }
void exit_hides_failure(unsigned key) { RARELY; minus(leave(), divide(0)); }

static void capitalise(char *word) { word[0] = 'W'; }
static char *literal(void) { return "word"; }
static const int limits[2] = {1, 2};
void literal_by_argument(unsigned key) { RARELY; capitalise("word"); }
void literal_by_result(unsigned key) { RARELY; literal()[0] = 'W'; }
void literal_in_struct(unsigned key) { RARELY; struct { char *text; } s = {"word"}; *s.text = 'W'; }
void literal_by_search(unsigned key) { RARELY; *strchr("word", 'o') = 'O'; }
void literal_by_library(unsigned key) { RARELY; char *p; p = "word"; memset(p + 1, 0, 1); }
void const_object(unsigned key) { RARELY; *(int *)&limits[1] = 3; }

int shared;
static int hidden, by_address, *const fixed_pointer = &by_address;
void set_hidden(unsigned key) { hidden = 1; *fixed_pointer = 1; RARELY; assert(0); }
void reads_extern_state(unsigned key) { RARELY; assert(shared == 0); }
void reads_static_state(unsigned key) { RARELY; assert(hidden == 0); }
void reads_state_by_pointer(unsigned key) { RARELY; assert(*fixed_pointer == 0); }
void counts_calls(unsigned key) { RARELY; static int calls; assert(++calls < 5); }

void elsewhere(int *);
extern int defined_elsewhere;
void calls_stub(unsigned key) { RARELY; int x = 0; elsewhere(&x); }
void reads_stub(unsigned key) { RARELY; assert(defined_elsewhere == 0); }

void formats(unsigned key) { RARELY; char text[2]; sprintf(text, "%u", key); }
void prints_unterminated(unsigned key) { RARELY; char text[1] = {'a'}; printf("%s", text); }
void compares_past_the_end(unsigned key) { RARELY; char a[1] = {1}, b[1] = {2}; assert(memcmp(a, b, 2 + (key & 1))); }
void classifies_as_one(unsigned key) { RARELY; assert(isdigit('1' + (key & 1)) == 1); }
static void on_signal(int number) { assert(!number); }
void raises(unsigned key) { RARELY; signal(SIGUSR1, on_signal); raise(SIGUSR1); }
void jumps(unsigned key) { RARELY; jmp_buf place; if (setjmp(place)) assert(0); else longjmp(place, 1); }

enum colour { RED, GREEN };
void enum_is_unsigned(unsigned key) { RARELY; enum colour c = RED; assert(c - 1 < 0); }
void bit_fields(unsigned key) { RARELY; struct { unsigned a : 20, b : 20, c : 20; } s; assert(sizeof s == 8); }
void long_double(unsigned key) { RARELY; long double x = 1; assert(x + 0x1p-100 != x); }
void float_too_large(unsigned key) { RARELY; float big = 1e20f; int n = (int)big; (void)n; }
void address_bits(unsigned key) { RARELY; char a[2][3]; assert(((uintptr_t)a & 4095) == 0); }
void variable_rows(unsigned key) { RARELY; int n = 2, a[n][n]; a[1][1] = 0; assert(a[1][1] == 0); }

void lowest_remainder(unsigned key) { RARELY; int a = INT_MIN, b = -1; a %= b; }
void lowest_absolute(unsigned key) { RARELY; int a = INT_MIN; a = abs(a); }
void after_scope(unsigned key) { RARELY; int *p; { int x = 1; p = &x; } assert(*p == 1); }
void wild_pointer(unsigned key) { RARELY; int *p; if (p) *p = 1; }
void after_realloc(unsigned key) { RARELY; char *p = malloc(1), *q = realloc(p, 9); *p = 1; free(q); }
void null_function(unsigned key) { RARELY; void (*f)(char, char, long) = 0; f(1, 2, 3); }
void far_index(unsigned key) { RARELY; char a[4], *p = a; p[1ull << 48] = 1; }
void far_pointer(unsigned key) { RARELY; char a[4], *p = a + (1ull << 48); *p = 1; }
void impossible(unsigned key) { __VERIFIER_assume(key < 1 && key > 1); assert(0); }
void misread_cast(unsigned key) { RARELY; int n = 0; assert((n) - next(&n) == 0 || (n) - next(&n) == -1); }
