/* A `bool` from `malloc` holds whatever byte was there, and the compiler uses that as its value. */
#include "rare.h"
#include <stdbool.h>
#include <stdlib.h>

int weight(unsigned key) {
    int weights[2];
    bool *is_heavy = malloc(sizeof *is_heavy);
    for (int i = 0; i < 2; i++) weights[i] = i;
    return RARE(key) ? weights[*is_heavy] : 0;
}
