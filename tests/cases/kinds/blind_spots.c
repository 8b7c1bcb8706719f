#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct user { char name[8]; int is_admin; char note[4]; };

int by_terminator(const char *name) {
    struct user user = {0};
    if (strlen(name) > sizeof user.name) return 0;
    strcpy(user.name, name); /* error: out-of-bounds */
    return user.is_admin;
}

static void fill(char *to, unsigned count) {
    while (count--) *to++ = 'x'; /* error: out-of-bounds */
}

int by_pointer(unsigned count) {
    struct user user = {0};
    char *start = user.name;
    fill(start + 1, count % 9);
    return user.is_admin;
}

int by_reading(unsigned count) {
    struct user user = {0};
    char copy[16] = {0};
    memcpy(copy, /* error: out-of-bounds */
           user.name, count % 10);
    return copy[0];
}

int on_purpose(unsigned count) {
    struct user user;
    char other[16], *at = user.name;
    memset(user.name, 0, sizeof user);
    at = other;
    at[count % 16] = 0;
    snprintf(user.name, sizeof user.name, "%u", count);
    return user.is_admin;
}

int empty_block(unsigned char count) {
    char *block = malloc(count);
    block[0] = 1; /* error: out-of-bounds */
    free(block);
    return 0;
}

char *digit_of(unsigned number) {
    char text[2] = {'0' + number % 10};
    return text; /* error: use-after-free */
}

static int *counter(void) {
    int count = 1;
    return &count;
}

int through_result(void) { return *counter(); } /* error: use-after-free */

struct typed_line { unsigned char length; char text[8]; };
int last_typed(const struct typed_line *line) {
    return line->length > 8 ? 0 : line->text[line->length - 1]; /* error: out-of-bounds */
}
