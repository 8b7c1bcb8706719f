/* What `doctor` checks. It uses the headers and keywords that change from one toolchain to the next. */
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

_Thread_local int last_error;

unsigned char __VERIFIER_nondet_uchar(void);

int overrun(size_t index) {
    int table[4] = {0};
    return index <= 4 ? table[index] : 0;
}

unsigned halve(unsigned size, bool rounds_up) {
    unsigned half = size % 100 / 2 + rounds_up;
    assert(half <= 50);
    return half;
}

unsigned count(unsigned limit) {
    unsigned done = 0;
    while (done < limit) done++;
    assert(done == limit);
    return done;
}

/* No invariant of single cells relates the two loops, so only a smaller copy is proved. */
#define LENGTH 500
void fold(void) {
    unsigned char bytes[LENGTH];
    unsigned up = 0, down = 0;
    for (int i = 0; i < LENGTH; i++) bytes[i] = __VERIFIER_nondet_uchar();
    for (int i = 0; i < LENGTH; i++) up ^= bytes[i];
    for (int i = LENGTH - 1; i >= 0; i--) down ^= bytes[i];
    assert(up == down);
}
