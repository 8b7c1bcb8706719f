/* A name ends in the kinds that its proof must leave open. Each fault hides behind one key in four billion. */
#include <stdlib.h>
#include <string.h>

#define RARE (key * 2654435761u == 0x12345679u)
struct pair { char *text; int number; };

char *copy(const char *text) { return strdup(text); }
void copy_out(const char *text, char **out) { *out = strdup(text); }
int either_arm(unsigned key) { int n; if (RARE) n = 1; else n = 2; return n; }
void scratch(const int *values, size_t count) { for (size_t i = 0; i < count; i++) free(malloc(values[i] & 7)); }

struct pair *pair_of(const char *text) {
    struct pair *pair = calloc(1, sizeof *pair);
    if (pair) pair->text = strdup(text);
    return pair;
}

int early_return_leak(unsigned key) { char *p = malloc(1); if (RARE) return 1; free(p); return 0; }
void one_pass_leak(unsigned key) { char *p = 0; for (int i = 0; i < 9; i++) { if (!RARE) free(p); p = 0; if (RARE) p = malloc(1); } }
int *freed_holder_leak(unsigned key) { char **p = malloc(sizeof *p); if (p) *p = RARE ? malloc(1) : 0; free(p); return 0; }
char **overwritten_leak(unsigned key) { char **p = malloc(sizeof *p); if (p) *p = malloc(1); if (p && RARE) *p = 0; return p; }

int one_arm_unset(unsigned key) { int n; if (!RARE) n = 1; return n > 0; }
int field_unset(unsigned key) { struct pair pair; pair.text = 0; if (!RARE) pair.number = 1; return pair.number > 0; }
int last_unset(unsigned key) { char all[9]; for (int i = 0; i < 9 - RARE; i++) all[i] = 1; return all[8] > 0; }
int variable_unset(unsigned key) { int n, length = 1 + (key & 1); char all[length]; if (!RARE) *all = 1; n = *all; return n > 0; }
int block_unset(unsigned key) { char *p = malloc(2); if (!p) return 0; memset(p, 1, 2 - RARE); key = p[1] > 0; free(p); return key; }

unsigned skipping_hang(unsigned key) { unsigned n = RARE; while (n != 0) n += 2; return n; }
