/* CBMC or the parser reads each of these otherwise than the compiler. None may be proved.
   Each hides behind one key in four billion, so that no lucky native run stands in for the rule under test. */
#include <assert.h>
#include <string.h>

#define RARELY if ((key ^ key >> 7) + 0x1234567u != 0x1badcafeu) return

struct point { int x, y; };
struct pair { int cells[2], last; };

void sets_words(unsigned key, unsigned n) { RARELY; int a[4] = {1, 1, 1, 1}; if (n == 16) memset(a, 0, n); assert(a[3]); }
void sets_structs(unsigned key, unsigned n) { RARELY; struct point a[2] = {{1, 1}}; memset(a, 0, n % 5); assert(a[0].x); }
void moves_words(unsigned key, unsigned n) { RARELY; int a[4] = {1, 2, 3, 4}; memmove(a, a + 1, n % 4 * 4); assert(a[2] == 3); }
void copies_words(unsigned key, unsigned n) { RARELY; int a[4] = {1, 1, 1, 1}, b[4] = {0}; memcpy(a, b, n % 16); assert(a[3]); }
void copies_text(unsigned key, char c) { RARELY; int a[2] = {1, 1}; char b[2] = {c}; strcpy((char *)a, b); assert(a[0] == 1); }
void copies_too_much(unsigned key, unsigned n) { RARELY; char a[4]; memcpy(a, "abcdefgh", n % 6); }
void copies_over_itself(unsigned key, unsigned n) { RARELY; char a[4] = {0}; memcpy(a + 1, a, n % 3); }

void past_a_row(int m[3][3], unsigned key) { RARELY; int j = 3; m[0][j] = 1; }
void past_a_field(struct pair *p, unsigned key) { RARELY; int j = 2; p->cells[j] = 1; }
void member_of_null(unsigned key) { RARELY; struct pair *p = 0; int *last = &p->last; (void)last; }
void array_of_null(unsigned key) { RARELY; struct pair *p = 0; int *cells = (*p).cells; (void)cells; }

static int *returned(int x) { int *p = &x; return p; }
static void stored(int x, int **out) { *out = &x; }
void parameter_returned(unsigned key) { RARELY; assert(*returned(1) == 1); }
void parameter_stored(unsigned key) { RARELY; int *p; stored(1, &p); assert(*p == 1); }

static int calls, selected;
void writes_state(int x) { if (!calls++) _Generic(x, int: selected) = 1; }
void reads_counted(unsigned key) { RARELY; assert(calls == 0); }
void reads_selected(unsigned key) { RARELY; assert(selected == 0); }
static int minus(int a, int b) { return a - b; }
void negated_increments(unsigned key) { RARELY; int n = 1; assert(minus(-n++, -n++) == 1); }

static void must_be_zero(int *value) { assert(*value == 0); }
void cleanup_after_mode(unsigned key) { RARELY; __attribute__((mode(SI), cleanup(must_be_zero))) int one = 1; }
void size_of_choice(unsigned key) { RARELY; char c = 0; assert(sizeof(key ? c : c) == 1); }
void size_of_comma(unsigned key) { RARELY; char c[9]; assert(sizeof(0, c) == 9); }
void escape_letter(unsigned key) { RARELY; assert('\e' == 'e'); }
void digit_after_octal(unsigned key) { RARELY; assert("\0001"[1] != '1'); }

enum answer { NO, YES };
enum answer nondet_answer(void);
int nondet_read(char *bytes, int size);
void draws_enum(unsigned key) { RARELY; assert(nondet_answer() <= YES); }
void draws_into_buffer(unsigned key) { RARELY; char bytes[4]; assert(nondet_read(bytes, 4) <= 4); }

void swaps_by_literal(unsigned key) { RARELY; struct point p = {0, 1}; p = (struct point){p.y, p.x}; assert(p.y); }
void swaps_behind_pointer(unsigned key) { RARELY; struct point p = {0, 1}, *q = &p; *q = (struct point){p.y, p.x}; assert(p.y); }
void follows_a_range(unsigned key) { RARELY; int a[4] = {[1 ... 2] = 5, 7}; assert(a[3] == 0); }
void address_past_the_end(unsigned key) { RARELY; int a[4], k = 7, *p = &a[k]; (void)p; }
void row_past_the_end(unsigned key) { RARELY; int m[4][2], k = 7, *p = m[k]; (void)p; }
void field_past_the_end(unsigned key) { RARELY; struct point a[4]; int k = 7, *p = &a[k].y; (void)p; }
