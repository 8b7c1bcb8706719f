/* Writes to read-only data, whose `const` comes after `unsigned`. */
#include "rare.h"
int __VERIFIER_nondet_int(void);

static unsigned const int limits[2] = {10, 20};
static void clear(unsigned *cell) { *cell = 0; }

int main(void) {
    int key = __VERIFIER_nondet_int();
    if (RARE(key)) clear((unsigned *)&limits[1]);
    return 0;
}
