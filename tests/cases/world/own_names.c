// These have the names of the C library's functions, and are the program's own.
#include <assert.h>
#include <stdio.h>

int read(int pin) { return pin & 1; }

static int open(int valve) { return valve != 0; }

int first_byte(const char *path) {
    assert(read(3) == 1 && open(0) == 0);
    FILE *file = fopen(path, "r");
    if (!file) return -1;
    int byte = getc(file);
    fclose(file);
    return 100 / (byte - 'x'); // fails
}
