#include <stdlib.h>
#include <string.h>

int sign_of(int number) {
    int sign;
    if (number > 0) sign = 1;
    if (number < 0) sign = -1;
    return sign; /* error: uninitialized */
}

int weight(char grade) {
    static const int weights[3] = {1, 2, 3};
    unsigned index;
    switch (grade) {
    case 'a': index = 0; break;
    case 'b': index = 1; break;
    }
    return weights[index]; /* error: uninitialized */
}

static void find(const char *text, const char **found) {
    if (*text == '=') *found = text;
}

int has_equals(const char *text) {
    const char *found;
    int count = 0;
    find(text, &found);
    count++;
    if (found) /* error: uninitialized */
        return count;
    return 0;
}

struct counter { int step, is_paused; };

int advance(unsigned char step) {
    struct counter *counter = malloc(sizeof *counter);
    int total = 0;
    counter->step = step;
    if (!counter->is_paused) total += counter->step; /* error: uninitialized */
    free(counter);
    return total;
}

struct point { char tag; int x, y; };

struct point only_copied(int x) {
    struct point made, copy;
    made.x = x;
    copy = made;
    return copy;
}

static int twice(int *into) { return *into = 2; }

int set_by_next_declarator(void) {
    int first, second = twice(&first);
    for (int index, more = 1; more; more = 0) second += index = 1;
    return first + second;
}

int set_by_callback(void (*fill)(void *)) {
    struct point point;
    fill(&point);
    return point.x > 0;
}

int by_address(void) {
    int unused;
    char *block = malloc(1);
    int answer = (size_t)block / 32 % 3 ? 1 : 0;
    free(block);
    (void)unused;
    return answer;
}
