/* Goes after the core as plain C, whose `main` is renamed. The first value that it draws chooses the claim. */
#undef main
#include <stdlib.h>
#include <string.h>

void finish(unsigned long long result);

static long long next_drawn;

void run(int which) {
    next_drawn = which;
    core_main();
}

long long core_draw(void) {
    long long drawn = next_drawn;
    next_drawn = 0;
    return drawn;
}

double core_draw_float(void) { return 0; }
void core_fail(unsigned check) { abort(); }
void core_end(void) { finish(0); }

/* A block's size stands before it. */
char *core_allocate(unsigned long long size, int is_zeroed) {
    unsigned long long *block = malloc(size + 16);
    *block = size;
    return memset(block + 2, is_zeroed ? 0 : 0x5a, size);
}

unsigned long long core_object_size(char *start) { return ((unsigned long long *)start)[-2]; }
void core_free(char *block) {}
void core_copy(char *to, char *from, unsigned long long size) { memmove(to, from, size); }
void core_fill(char *to, unsigned char byte, unsigned long long size) { memset(to, byte, size); }
/* Addresses are flat here, so any two can be compared. */
int core_same_object(char *one, char *other) { return 1; }
