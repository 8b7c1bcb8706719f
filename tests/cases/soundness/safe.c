/* Every function here is safe, and close to a rule of the proof. Each must be proved. */
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int __VERIFIER_nondet_int(void);
void elsewhere(void);

static int twice(short x) { return 2 * x; }
int pure_calls(short a, short b) { return twice(a) + twice(b); }
int two_draws(void) { return __VERIFIER_nondet_int() < __VERIFIER_nondet_int(); }

static const char digits[] = "0123456789abcdef";
static int never_written[4] = {1, 2, 3, 4};
static void put(char *out, const char *table, unsigned n) { *out = table[n & 15]; }
char const_table(unsigned n) { char c; put(&c, digits, n); return c; }
int quiet_static(unsigned n) { return 12 / never_written[n % 4]; }

int shared;
int shadows_state(short shared) { return shared + 1; }
void dead_stub(unsigned n) { if (n % 2 == 2) elsewhere(); }

enum colour { RED, GREEN, COLOURS };
int enum_guard(int n) { static const int t[COLOURS] = {1, 2}; enum colour c = n; return c < COLOURS ? t[c] : 0; }

void characters(unsigned char c) { if (isdigit(c)) assert(c >= '0' && c <= '9' && !isalpha(toupper(c))); }
size_t strings(void) { char text[8]; strcpy(text, "abc"); assert(strcmp(text, "abd") < 0); return strlen(text); }
void heap(int x) { int *p = malloc(sizeof *p); *p = x; p = realloc(p, 2 * sizeof *p); assert(*p == x); free(p); }
void prints(int x) { printf("%d%% %s\n", x, "done"); if (x) exit(1); }

uint8_t narrows(uint32_t x, float f) { return f > 0 && f < 200 ? (uint8_t)f : (uint8_t)x; }
int counted_loop(void) { int a[40], n = 0; while (n < 40) a[n++] = 1; return a[39]; }
unsigned bounded_loop(unsigned char x) { unsigned bits = 0; for (; x; x >>= 1) bits++; assert(bits <= 8); return bits; }
inline int in_line(short x) { return x + 1; }
void float_classes(float f) { assert(isnan(f) ? f != f : !isinf(f) || f == 2 * f); }
