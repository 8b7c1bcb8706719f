/* Every function here is safe, and passes through a guard that misread.c needs. Each must be proved. */
#include <assert.h>
#include <string.h>

struct ring { unsigned char head; int cells[4], rows[2][2]; struct ring *next; };
struct pair { int cells[2], last; };

int in_a_row(const int m[3][3], unsigned i, unsigned j) { return m[i % 3][j % 3]; }
int in_a_field(const struct pair *p, unsigned i) { return p->cells[i % 2]; }
long end_of_a_field(struct pair *p) { return &p->cells[2] - p->cells; }
int nested(unsigned i) { struct ring r = {0}, *p = &r; r.next = p; return *&p->next->rows[p->cells[i % 4]][1]; }

void fixed_size(void) { int a[1000]; memset(a, 0, sizeof a); assert(a[77] == 0); }
void any_size(unsigned n) { char a[8], b[8] = "abcdefg"; memset(a, 1, n % 8); memcpy(a, b, n % 8 + 1); assert(*a == 'a'); }

static void swap(int *a, int *b) { int kept = *a; *a = *b; *b = kept; }
int lends_parameters(int a, int b) { if (a > b) swap(&a, &b); assert(a <= b); return a; }
void escapes(void) { assert("\0a\\8\101\x41\n"[4] == 'A'); }

struct span { int from, to; };
void reverses(int from, int to) { struct span s = {from, to}; s = (struct span){s.to, s.from}; assert(s.to == from); }
int spans_an_array(unsigned k) { int a[] = {1, 2, 3, 4}, *end = &a[4], *at = &a[k % 4]; return at < end ? *at : 0; }
int takes_a_row(unsigned k) { int m[4][2] = {{0}}, *row = m[k % 4]; return row[1]; }
