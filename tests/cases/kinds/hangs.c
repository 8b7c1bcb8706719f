#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static int is_blank(char letter) { return letter == ' '; }

size_t word_end(const char *text) {
    size_t at = 0;
    while (text[at]) { /* error: hang */
        if (is_blank(text[at])) break;
        if (text[at] == '\\') continue;
        at++;
    }
    return at;
}

int has_zero(uint16_t count) {
    for (uint8_t index = 0; index < count; index++) /* error: hang */
        if (index == 300) return 1;
    return 0;
}

unsigned long escapes(const char *text) {
    unsigned long count = 0;
    while (*text) { /* hint: hang */
        if (*text == '%') count++;
        else text++;
    }
    return count;
}

unsigned slow_but_finite(uint64_t rounds) {
    unsigned total = 0;
    for (uint64_t round = 0; round < rounds; round++) total += 3;
    return total;
}

static int state;

void event_loop(int start) {
    state = start & 1;
    for (;;) {
        switch (state) {
        case 0: state = 1; break;
        default: state = 0; break;
        }
    }
}

static volatile int is_ready;
int is_done;

void wait_for_device(int mask) { while (!(is_ready & mask)) {} }

void wait_for_handler(int wanted) { while (is_done != wanted) {} }

void wait_for_chance(unsigned char wanted) { while (rand() % 300000 != wanted) {} }

void wait_for_callback(void (*poll)(void), unsigned char count) { while (count) poll(); }
