#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(size_t size) {
    void *block = malloc(size);
    if (!block) abort();
    return block;
}

int is_odd_copy(unsigned char count) {
    char *copy = allocate(count + 1u); /* error: leak */
    if (count == 77) return -1;
    free(copy);
    return count & 1;
}

struct name { char *text; };

struct name *name_new(void) { return calloc(1, sizeof(struct name)); }

void name_set(struct name *name, const char *text) {
    name->text = strdup(text); /* error: leak */
}

size_t name_length(const struct name *name) { return name->text ? strlen(name->text) : 0; }

void name_free(struct name *name) {
    free(name->text);
    free(name);
}

char *returned(const char *text) { return strdup(text); }

char *returned_inside(void) { return (char *)calloc(1, 16) + 8; }

uintptr_t returned_as_number(void) { return (uintptr_t)calloc(1, 16); }

struct pair { char *first, *second; };
struct pair returned_in_struct(void) { return (struct pair){strdup("a"), strdup("b")}; }

void handed_out(char **text) { *text = strdup("a"); }

void handed_to_callback(void (*take)(char *)) { take(strdup("a")); }

int cached(int index) {
    static _Thread_local int *table;
    if (!table) table = calloc(4, sizeof *table);
    return table[index & 3];
}

void *inside_aligned_block(void) {
    char **holder = aligned_alloc(16, 16);
    *holder = strdup("a");
    return holder;
}

void given_to_the_library(void) { putenv(strdup("A=1")); }
