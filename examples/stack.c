/* No single call fails here: it takes a few in a row. */
#include <stdbool.h>
#include <stdlib.h>

typedef struct {
    int *items;
    size_t count, capacity;
} stack;

stack *stack_new(void) {
    stack *s = calloc(1, sizeof *s);
    s->capacity = 2;
    s->items = malloc(s->capacity * sizeof *s->items);
    return s;
}

void stack_push(stack *s, int item) {
    if (s->count == s->capacity) {
        s->capacity *= 2;
        s->items = realloc(s->items, s->capacity); /* items, where it wants bytes */
    }
    s->items[s->count++] = item;
}

bool stack_is_empty(const stack *s) {
    return s->count == 0;
}

void stack_free(stack *s) {
    free(s->items);
    free(s);
}
