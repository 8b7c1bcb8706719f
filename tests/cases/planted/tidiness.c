/* A name ends in the kinds that its proof must leave open. Each fault hides behind one key in four billion. */
#include <stdio.h>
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
void one_pass_leak(unsigned key) { for (int i = 0; i < 9; i++) { char *p = malloc(1); if (!RARE || i != 4) free(p); } }
int *freed_holder_leak(unsigned key) { char **p = malloc(sizeof *p); if (p) *p = RARE ? malloc(1) : 0; free(p); return 0; }
char **overwritten_leak(unsigned key) { char **p = malloc(sizeof *p); if (p) *p = malloc(1); if (p && RARE) *p = 0; return p; }

int one_arm_unset(unsigned key) { int n; if (!RARE) n = 1; return n > 0; }
int field_unset(unsigned key) { struct pair pair; pair.text = 0; if (!RARE) pair.number = 1; return pair.number > 0; }
int last_unset(unsigned key) { char all[9]; for (int i = 0; i < 9 - RARE; i++) all[i] = 1; return all[8] > 0; }
int variable_unset(unsigned key) { int n, length = 1 + (key & 1); char all[length]; if (!RARE) *all = 1; n = *all; return n > 0; }
int block_unset(unsigned key) { char *p = malloc(2); if (!p) return 0; memset(p, 1, 2 - RARE); key = p[1] > 0; free(p); return key; }
int float_unset(unsigned key) { double all[1]; if (!RARE) *all = 1; return *all + 1 > 0; }
void printed_unset(unsigned key) { int all[1]; if (!RARE) *all = 1; printf("%d", *all); }
void status_unset(unsigned key) { int all[1]; if (!RARE) *all = 0; if (key > 9) exit(*all); }
int scanned_unset(unsigned key) { char all[3]; return sscanf(RARE ? "a" : "abc", "%3c", all) == 1 && all[2] > 0; }
int union_unset(unsigned key) { union { char low; int all; } both = {1}; return RARE && both.all > 1; }
int volatile_unset(unsigned key) { volatile int all[2]; all[0] = 1; return RARE && all[1] > 0; }
int jump_unset(unsigned key) { if (RARE) goto end; int n = 1; end: return n > 0; }
int case_unset(unsigned key) { switch (RARE) { case 0:; int n = 1; default: return n > 0; } }
int itself_unset(unsigned key) { int n = RARE ? n : 1; return n > 0; }
int result_unset(unsigned key) { if (!RARE) return 1; }

unsigned skipping_hang(unsigned key) { unsigned n = RARE; while (n != 0) n += 2; return n; }
