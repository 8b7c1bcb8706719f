/* Each file is safe when FAULT is 0. A `RUN(function, fault, ...)` holds the calls that show one fault in one function. */
#include <arpa/inet.h>
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ON(fault) (FAULT == (fault))

#ifdef RUNS
/* Exact heap copies, so that the sanitizer sees one byte too many. */
#define TEXT(text) strdup(text)
#define BYTES(...) memcpy(malloc(sizeof((uint8_t[]){__VA_ARGS__})), (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))
#define ZEROS(bytes) calloc(bytes, 1)
#define TIMES(count) for (int time = 0; time < (count); time++)
#define RUN(function, fault, ...) \
    __attribute__((constructor)) static void run_##function##_##fault(void) { \
        if (!strcmp(getenv("RUN"), #function " " #fault)) { __VA_ARGS__; } \
    }
int main(void) { return 0; }
#else
#define RUN(...)
#endif
