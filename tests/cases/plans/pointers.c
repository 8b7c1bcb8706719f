#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 3 };
struct pair { int low, high; };

int trace(const int cells[SIDE * SIDE]) { return cells[0] + cells[4] + cells[8]; }
int last(int n, const int cells[n]) { return n > 0 ? cells[n - 1] : 0; }
int corner(const int *cells, int rows, int columns) { return cells[(rows - 1) * columns]; }

void set_pair(struct pair *out, int value) { out->low = value; out->high = out->low; }
void optional(int *out) { if (out) *out = 1; }
int set_on_both_paths(int *out, int flag) { if (flag) *out = 1; else *out = 2; return *out; }
int set_on_one_path(int *out, int flag) { if (flag) *out = 1; return *out; }

static size_t measure(const char *text) { return strlen(text); }
size_t through_a_helper(char *text) { char *copy = text; return measure(copy); }
void take(unsigned char *buffer, size_t *length) { memset(buffer, 0, *length); *length = 0; }
char *reserve(size_t bytes) { return malloc(bytes + 1); }
int exists(const char *path) { return fopen(path, "r") != NULL; }
