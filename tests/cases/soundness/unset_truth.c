/* A `bool` with no value holds any byte. Only the functions named `set_*` may be proved. Each has a loop, for induction. */
#include <stdbool.h>

#define IS_RARE(key) (((key) ^ (key) >> 7) + 0x1234567u == 0x1badcafeu)
#define WEIGHTS int weights[2]; for (int i = 0; i < 2; i++) weights[i] = i

struct parcel { int count; bool is_heavy; };

int local(unsigned key) {
    WEIGHTS;
    bool is_heavy;
    if (!IS_RARE(key)) is_heavy = true;
    return weights[is_heavy];
}

int filled_in(unsigned key) {
    WEIGHTS;
    bool is_heavy, *out = &is_heavy;
    if (!IS_RARE(key)) *out = true;
    return weights[is_heavy];
}

int element(unsigned key) {
    WEIGHTS;
    bool is_heavy[2];
    return IS_RARE(key) ? weights[is_heavy[1]] : 0;
}

int field(unsigned key) {
    WEIGHTS;
    struct parcel parcel;
    parcel.count = 1;
    struct parcel copy = parcel;
    return IS_RARE(key) ? weights[copy.is_heavy] : 0;
}

int skipped(unsigned key) {
    WEIGHTS;
    if (IS_RARE(key)) goto out;
    bool is_heavy = true;
out:
    return weights[is_heavy];
}

static bool decide(unsigned key) {
    if (!IS_RARE(key)) return true;
}

int result(unsigned key) {
    WEIGHTS;
    return weights[decide(key)];
}

int set_local(unsigned key) {
    WEIGHTS;
    bool is_heavy;
    is_heavy = key > 9;
    for (unsigned i = 0; i < 3; i++) is_heavy = is_heavy || i == key;
    return weights[is_heavy];
}

int set_on_the_same_test(unsigned key) {
    WEIGHTS;
    bool is_heavy;
    if (key > 9) is_heavy = key & 1;
    return key > 9 ? weights[is_heavy] : 0;
}

int set_elements(unsigned key) {
    WEIGHTS;
    bool is_heavy[4];
    for (unsigned i = 0; i < 4; i++) is_heavy[i] = i > key;
    return weights[is_heavy[key % 4]];
}

int set_field(unsigned key) {
    WEIGHTS;
    struct parcel parcel;
    parcel.is_heavy = key > 9;
    struct parcel copy = parcel;
    return weights[copy.is_heavy];
}
