/* Each function with a RUN is proved through the contracts of its callees. A fault is in the callee or in the call. */
#include "planted.h"

/* Dead code that makes a function look too large to inline, so that contracts go first. */
#define TEN(x) x x x x x x x x x x
static void light(void) {}
static void heavy(void) { TEN(light();) }
static void heavier(void) { TEN(heavy();) }
static void heaviest(void) { if (0) { TEN(heavier();) } }
#define LARGE if (0) { TEN(heaviest();) }

static int cells[8];

//@ ensures 0 <= \result < 8 + ON(2);
static int clamp(int x) { return x < 0 ? 0 : x > 7 ? 7 + ON(1) + ON(2) : x; }
int clamped(int x) { LARGE return cells[clamp(x)]; }
RUN(clamped, 1, clamped(9))
RUN(clamped, 2, clamped(9))

//@ requires 0 <= at < 8;
//@ ensures 1;
static int cell(int at) { return cells[at]; }
int tested(int at) { LARGE return (ON(1) || at >= 0) && at < 8 + ON(2) ? cell(at) : 0; }
RUN(tested, 1, tested(-1))
RUN(tested, 2, tested(8))

//@ ensures 1;
static void wipe(uint8_t *bytes, size_t count) { for (size_t i = 0; i < count; i++) bytes[i] = 9; }
int wiped(void) {
    LARGE
    uint8_t all[5] = {0};
    wipe(ON(3) ? NULL : all, 4 + ON(1) + 2 * ON(2));
    return cells[all[4]];
}
RUN(wiped, 1, wiped())
RUN(wiped, 2, wiped())
RUN(wiped, 3, wiped())

/* Writes that the contract does not speak of. */
static int level;
struct pair { int at, other; };
//@ ensures 1;
static void deeper(void) { if (ON(1)) level = 8; }
//@ ensures \result == 0;
static int touch(struct pair *pair) {
    deeper();
    pair->other = 8;
    if (ON(2)) pair->at = 8;
    return 0;
}
int hidden(void) {
    LARGE
    struct pair pairs[2] = {{0, 0}, {1, 1}};
    level = 0;
    touch(&pairs[1]);
    return cells[level] | cells[pairs[1].at] | cells[pairs[ON(3)].other];
}
RUN(hidden, 1, hidden())
RUN(hidden, 2, hidden())
RUN(hidden, 3, hidden())

/* The callee's own proof gives each pointer a writable object to itself. */
//@ ensures \result == 0;
static int apart(int *one, int *other) { level = 0; *one = 0; *other = 8; return *one | level; }
static const int fixed = 1;
int shared(void) {
    LARGE
    int one = 0, other = 0;
    return cells[apart(&one, ON(1) ? &one : ON(2) ? &level : ON(3) ? (int *)&fixed : &other)];
}
RUN(shared, 1, shared())
RUN(shared, 2, shared())
RUN(shared, 3, shared())

//@ ensures \result <= 1;
static unsigned is_long(const char *text) { return strlen(text) > 2; }
int ended(void) {
    LARGE
    char text[3] = {'a', 'b', ON(1)};
    return cells[is_long(text)];
}
RUN(ended, 1, ended())

/* A recursive call keeps the promise too. */
//@ ensures \result < 8;
static unsigned fold(unsigned n) { return n < 8 ? n : fold(n / 2) + ON(1); }
int folded(unsigned n) { LARGE return cells[fold(n)]; }
RUN(folded, 1, folded(15))
